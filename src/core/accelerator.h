// A runner with memory of its own: an NPU, or its simulator. Unlike a backend's segments, all its
// parts of a model share that memory, and it may hold the inputs and outputs too.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/unique_fd.h"
#include "core/backend.h"
#include "core/conversion.h"
#include "core/partition.h"
#include "mem/buffer.h"

namespace outcrop {

// How long the vendor's runtime waits for a job.
inline constexpr int kDefaultTimeoutMs = 6000;

struct RunRequest {
  int core_mask = RKNN_NPU_CORE_AUTO;
  int batch_cores = 0;  // 0 leaves the choice to the accelerator.
  Interruption interruption;
  // What the caller has supplied. Both may be empty.
  mem::Region weights;
  mem::Region internal;
  NodeTimes* times = nullptr;  // If not null, each node is timed.
  UniqueFd* fence = nullptr;   // If not null, it gets the driver's fence, if that has any.
};

// Of rknn_create_mem2.
struct MemoryRequest {
  int64_t size = 0;
  bool is_cacheable = true;
  bool prefers_sram = false;
};

// The whole batch of an input or output.
struct Storage {
  uint8_t* data = nullptr;
  DataFormat format;
};

// The samples of a batch run in lanes, each on a thread of its own.
struct Sample {
  int lane = 0;
  int64_t index = 0;
};

// One context's state on an accelerator. Only run_part() and allocate() may be called from several
// threads at once.
class AcceleratorContext {
 public:
  virtual ~AcceleratorContext() = default;

  // These three are for the inputs and outputs that the accelerator holds.
  //
  // From now on the accelerator works in `region` itself, if it can and that is not empty.
  // Otherwise in its own memory.
  virtual bool attach(const Endpoint& endpoint, const mem::Region& region,
                      const DataFormat& format) = 0;
  // Its own memory, for the caller to fill from data in the format `given`.
  virtual Result<Storage> storage_for_input(const Endpoint& input, const DataFormat& given) = 0;
  virtual Result<Storage> storage_of_output(const Endpoint& output) = 0;

  // The result is the number of lanes.
  virtual Result<int> begin_run(const RunRequest& request) = 0;
  // `tensors` has those that cross between this accelerator and the rest.
  virtual Status run_part(size_t part, Sample sample, const TensorAddresses& tensors,
                          const RunRequest& request) = 0;
  virtual Status end_run() = 0;

  // Memory that it can attach. Null if it has none to give.
  virtual std::shared_ptr<mem::Buffer> allocate(const MemoryRequest& request) const = 0;
};

struct SramSizes {
  uint32_t total = 0;
  uint32_t free = 0;
};

// One model on an accelerator. Contexts share it.
class Accelerator : public NodeRunner {
 public:
  // Called once, with the parts of all runners. run_part() counts them in the same way.
  virtual Status plan(const std::vector<Placement>& placements) = 0;

  // How it keeps an input or output, if it does. That is then in no buffer of the context's.
  virtual std::optional<Arrangement> held_as(const Endpoint& endpoint) const = 0;
  // It only fills in for the emulator, whose queries and use of memory stay as they are.
  virtual bool is_fallback() const = 0;

  virtual std::string driver_version() const = 0;
  virtual SramSizes sram_sizes() const = 0;

  // `flags` are those of rknn_init. The result borrows this accelerator.
  virtual Result<std::unique_ptr<AcceleratorContext>> instantiate(uint32_t flags) const = 0;
};

}  // namespace outcrop
