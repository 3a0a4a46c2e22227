#include "npu_driver/command_stream.h"

#include <algorithm>
#include <cstring>
#include <limits>

namespace outcrop::npu_driver {

Result<CommandStream> CommandStream::create(const NpuProgram& program, const MemoryMap& map,
                                            Device& device, int domain, Window room) {
  CommandStream stream(program, map);
  const int64_t size = map.areas[kCommands].size;
  if (size == 0) {
    return stream;
  }
  stream.commands_ = std::move(room);
  if (!stream.commands_) {
    ASSIGN_OR_RETURN(stream.commands_, Window::allocate(device, {size, domain}));
  }
  std::memcpy(stream.commands_.data(), program.words.data(), size);
  stream.end_changed_ = size / kCommandSize;
  stream.point(kCommands, stream.commands_.address());
  RETURN_IF_ERROR(stream.write_tasks(device, domain));
  return stream;
}

Status CommandStream::write_tasks(Device& device, int domain) {
  Allocation allocation = {static_cast<int64_t>(program_->tasks.size()) * kTaskRecordSize, domain};
  allocation.holds_tasks = true;
  if (allocation.size == 0) {
    return Status::ok();
  }
  ASSIGN_OR_RETURN(const Window tasks, Window::allocate(device, allocation));
  tasks_ = tasks.memory();
  uint8_t* next = tasks.data();
  for (TaskRecord task : program_->tasks) {
    task.byte_position += commands_.address();
    std::memcpy(next, &task, sizeof(task));
    next += sizeof(task);
  }
  return tasks.sync(mem::SyncDirection::kToDevice, 0, allocation.size);
}

void CommandStream::write(uint32_t word, uint32_t value) {
  const Command command = program_->words[word].with(value);
  std::memcpy(commands_.data() + word * kCommandSize, &command, sizeof(command));
  first_changed_ = std::min<int64_t>(first_changed_, word);
  end_changed_ = std::max<int64_t>(end_changed_, word + 1);
}

void CommandStream::point(size_t area, uint32_t address) {
  if (addresses_[area] == address) {
    return;
  }
  addresses_[area] = address;
  for (const auto& [word, offset] : map_->areas[area].pointers) {
    write(word, address + offset);
  }
}

void CommandStream::set(const std::vector<WordValue>& words) {
  for (const auto& [word, value] : words) {
    write(word, value);
  }
}

Status CommandStream::flush() {
  if (first_changed_ < end_changed_) {
    RETURN_IF_ERROR(commands_.sync(mem::SyncDirection::kToDevice, first_changed_ * kCommandSize,
                                   (end_changed_ - first_changed_) * kCommandSize));
  }
  first_changed_ = std::numeric_limits<int64_t>::max();
  end_changed_ = 0;
  return Status::ok();
}

}  // namespace outcrop::npu_driver
