// A model's constants in the device's memory.
#pragma once

#include <mutex>
#include <vector>

#include "npu_driver/memory_map.h"
#include "npu_driver/window.h"

namespace outcrop::npu_driver {

// `area` is kWeights or kHelpers.
Status write_constants(const NpuProgram& program, const MemoryMap& map, Area area,
                       const Window& target);
Result<Window> upload_constants(const NpuProgram& program, const MemoryMap& map, Area area,
                                Device& device, int domain);

// The copies that a model's contexts share. Each lasts as long as one of them uses it.
class SharedWeights {
 public:
  struct Share {
    Window weights;
    bool is_first = false;  // Then the room for commands among them is the caller's.
  };

  Result<Share> find_or_upload(const NpuProgram& program, const MemoryMap& map, Device& device,
                               int domain);

  // That of a copy, or else 0.
  int best_domain(const Device& device);

 private:
  struct Copy {
    uint64_t device;
    std::weak_ptr<mem::DeviceMemory> memory;
  };

  std::mutex mutex_;
  std::vector<Copy> copies_;
};

}  // namespace outcrop::npu_driver
