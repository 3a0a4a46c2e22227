#include "npu_driver/weights.h"

#include <algorithm>

namespace outcrop::npu_driver {

Status write_constants(const NpuProgram& program, const MemoryMap& map, Area area,
                       const Window& target) {
  for (const size_t index : map.constants) {
    const Bytes data = program.tensors[index].data;
    if (map.places[index].area == area) {
      std::copy_n(data.data(), data.size(), target.data() + map.places[index].offset);
    }
  }
  return target.sync(mem::SyncDirection::kToDevice, 0, map.areas[area].size);
}

Result<Window> upload_constants(const NpuProgram& program, const MemoryMap& map, Area area,
                                Device& device, int domain) {
  ASSIGN_OR_RETURN(Window window, Window::allocate(device, {map.areas[area].size, domain}));
  RETURN_IF_ERROR(window ? write_constants(program, map, area, window) : Status::ok());
  return window;
}

Result<SharedWeights::Share> SharedWeights::find_or_upload(const NpuProgram& program,
                                                           const MemoryMap& map, Device& device,
                                                           int domain) {
  const std::lock_guard lock(mutex_);
  const auto is_gone = [](const Copy& copy) { return copy.memory.expired(); };
  copies_.erase(std::remove_if(copies_.begin(), copies_.end(), is_gone), copies_.end());
  for (const Copy& copy : copies_) {
    Memory memory = copy.memory.lock();
    if (memory && copy.device == device.serial() && memory->domain() == domain) {
      return Share{Window(std::move(memory)), false};
    }
  }
  ASSIGN_OR_RETURN(Window weights, upload_constants(program, map, kWeights, device, domain));
  copies_.push_back({device.serial(), weights.memory()});
  return Share{std::move(weights), true};
}

int SharedWeights::best_domain(const Device& device) {
  const std::lock_guard lock(mutex_);
  for (auto copy = copies_.rbegin(); copy != copies_.rend(); ++copy) {
    if (const Memory memory = copy->memory.lock(); memory && copy->device == device.serial()) {
      return memory->domain();
    }
  }
  return 0;
}

}  // namespace outcrop::npu_driver
