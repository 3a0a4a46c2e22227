#pragma once

#include <vector>

#include "npu_driver/command_stream.h"
#include "npu_driver/port_buffer.h"
#include "npu_driver/turnstile.h"

namespace outcrop::npu_driver {

// What one sample at a time needs to run: commands, tasks and internal memory.
class Lane {
 public:
  // What the lanes of a context share. It outlives them.
  struct Shared {
    const Plan* plan = nullptr;
    const MemoryMap* map = nullptr;
    std::shared_ptr<Device> device;
    int domain = 0;
    uint32_t flags = 0;  // Those of rknn_init.
    Window weights;
    Window helpers;
    std::vector<PortBuffer> ports;
  };

  // `room` is for the commands, and may be empty.
  static Result<Lane> create(const Shared& shared, Window room);

  // The caller's, if `region` is not empty and the NPU can work in it. Otherwise its own.
  Status use_internal_memory(const mem::Region& region);

  Status run(size_t part, int64_t sample, const TensorAddresses& tensors,
             const RunRequest& request);

 private:
  // For each transfer of a part.
  struct Conversions {
    std::vector<Conversion> uploads;
    std::vector<Conversion> downloads;
    std::vector<Conversion> packings;
  };

  struct Spot {
    const Window* window;
    int64_t offset;

    uint8_t* data() const { return window->data() + offset; }
  };

  Lane(const Shared& shared, CommandStream stream);

  Spot find(Place place) const;
  void point_at_sample(int64_t sample);
  Status upload(const Transfer& transfer, const Conversion& conversion, const uint8_t* source);
  Status download(const Transfer& transfer, const Conversion& conversion, uint8_t* target);
  Status pack(const Packing& packing, const Conversion& conversion);
  Status run_nodes(const Submit& submit, const RunRequest& request, UniqueFd* fence);
  Status run_job(const Submit& submit, const RunRequest& request, UniqueFd* fence);

  const Shared* shared_;
  CommandStream stream_;
  Window internal_;
  Window npu_buffer_;
  std::vector<Conversions> conversions_;           // By part.
  std::vector<const InputForm*> forms_;            // That the commands are set for, by port.
  std::vector<const mem::DeviceMemory*> buffers_;  // By area.
  std::vector<uint8_t> product_;
  int64_t sample_ = 0;
};

}  // namespace outcrop::npu_driver
