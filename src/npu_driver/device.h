// What the NPU backend needs of a kernel driver, or of the simulator.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/unique_fd.h"
#include "core/accelerator.h"
#include "mem/buffer.h"
#include "model/npu_program.h"

namespace outcrop::npu_driver {

using Memory = std::shared_ptr<mem::DeviceMemory>;

struct Allocation {
  int64_t size = 0;
  int domain = 0;
  bool is_cacheable = true;
  bool holds_tasks = false;
  bool prefers_sram = false;
  bool prefers_npu_buffer = false;
};

struct Job {
  const mem::DeviceMemory* tasks = nullptr;  // TaskRecords, with device addresses.
  int core_mask = RKNN_NPU_CORE_AUTO;
  std::array<TaskRange, kMostNpuCores> ranges;  // For each core that may run it.
  bool may_overlap_tasks = true;                // The next task loads while one runs.
  int timeout_ms = kDefaultTimeoutMs;
  // All that its commands address. Entries may be null, or repeated.
  const std::vector<const mem::DeviceMemory*>* buffers = nullptr;
  UniqueFd* fence = nullptr;  // If not null, it gets the driver's fence, if that has any.

  // Set when a job fails: how far it came, if the device tells.
  std::optional<uint32_t> finished_tasks;

  bool runs_on(size_t core) const {
    return core_mask == RKNN_NPU_CORE_AUTO ? core == 0 : (core_mask >> core & 1) != 0;
  }
};

struct DeviceTraits {
  std::string_view backend = "npu";
  std::string driver_version;
  int domains = 1;            // Address spaces of 4 GiB each.
  bool shares_memory = true;  // As dma-bufs.
  bool has_uncached_memory = false;
  // The kernel starts each task itself, and picks the core. It sees only the pipeline finish.
  bool starts_each_task = false;
};

// Any thread may call these.
class Device : public std::enable_shared_from_this<Device> {
 public:
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  const DeviceTraits& traits() const { return traits_; }
  // Unlike its address, this is never that of an earlier device.
  uint64_t serial() const { return serial_; }

  // As a rule this one. Another one shares no memory with it.
  virtual Result<std::shared_ptr<Device>> for_context() { return shared_from_this(); }

  // Whole pages, whose content may be anything.
  virtual Result<Memory> allocate(const Allocation& allocation) = 0;
  // A dma-buf for memory from allocate(). Invalid if there can be none.
  virtual UniqueFd share(const mem::DeviceMemory& memory) = 0;
  // Null if the NPU cannot reach the buffer, which must then be copied.
  virtual Memory import(const mem::Buffer& buffer, int domain) = 0;

  // Returns when the job has ended.
  virtual Status run(Job& job) = 0;

  virtual SramSizes sram_sizes() const { return {}; }
  // Of the calling thread, as the vendor's runtime does.
  virtual void raise_priority() const {}

 protected:
  Device() = default;

  DeviceTraits traits_;

 private:
  static inline std::atomic<uint64_t> next_serial_{0};
  uint64_t serial_ = next_serial_++;
};

}  // namespace outcrop::npu_driver
