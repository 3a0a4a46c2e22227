#pragma once

#include <optional>
#include <vector>

#include "npu_driver/memory_map.h"
#include "npu_driver/pixel_input.h"
#include "npu_driver/window.h"

namespace outcrop::npu_driver {

// A program's commands and tasks in the device's memory. A change touches only its own words.
class CommandStream {
 public:
  // Borrows `program` and `map`. `room` is for the commands. If it is empty, they get a buffer.
  static Result<CommandStream> create(const NpuProgram& program, const MemoryMap& map,
                                      Device& device, int domain, Window room);

  const mem::DeviceMemory* commands() const { return commands_.memory().get(); }
  const mem::DeviceMemory* tasks() const { return tasks_.get(); }

  void point(size_t area, uint32_t address);
  void set(const std::vector<WordValue>& words);

  // Lets the NPU see all changes.
  Status flush();

 private:
  CommandStream(const NpuProgram& program, const MemoryMap& map)
      : program_(&program), map_(&map), addresses_(map.areas.size()) {}

  Status write_tasks(Device& device, int domain);
  void write(uint32_t word, uint32_t value);

  const NpuProgram* program_;
  const MemoryMap* map_;
  Window commands_;
  Memory tasks_;
  std::vector<std::optional<uint32_t>> addresses_;  // By area.
  // The words between these have changed since the last flush.
  int64_t first_changed_ = 0;
  int64_t end_changed_ = 0;
};

}  // namespace outcrop::npu_driver
