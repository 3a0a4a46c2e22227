#include "api/memories.h"

#include <utility>

#include "mem/cache_model.h"

namespace outcrop {
namespace {

uintptr_t serial_of(const rknn_tensor_mem* memory) {
  return memory == nullptr ? 0 : reinterpret_cast<uintptr_t>(memory->priv_data);
}

Status no_such_memory(const rknn_tensor_mem* memory) {
  return Status::invalid_argument(
      "`mem` is {}; pass a result of rknn_create_mem or one of its kin that is not destroyed yet",
      memory == nullptr ? "NULL" : "destroyed already, or not the runtime's");
}

// Runs after the program's own static destructors, which may still destroy memory.
__attribute__((destructor)) void report_leftovers_at_exit() {
  try {
    memories().report_leftovers();
  } catch (const std::exception&) {
    // There is no memory left to say it with.
  }
}

}  // namespace

rknn_tensor_mem* MemoryTable::add(const Entry& entry) {
  const std::lock_guard lock(mutex_);
  while (next_serial_ == 0 || entries_.count(next_serial_) > 0) {
    ++next_serial_;
  }
  if (retired_.size() <= kQuarantine) {
    retired_.emplace_front();
  }
  // Whatever can fail comes before the first change to the table.
  decltype(entries_) added = {{next_serial_, {entry, retired_.begin()}}};
  if (entry.check_mode != Checker::Mode::kOff) {
    mem::cache_model().add(entry.region);
  }
  entries_.merge(added);
  live_.splice(live_.end(), retired_, retired_.begin());
  const auto& [buffer, offset, size] = entry.region;
  live_.back() = {buffer->start(),
                  buffer->bus_address(),
                  buffer->fd(),
                  static_cast<int32_t>(offset),
                  static_cast<uint32_t>(size),
                  static_cast<uint32_t>(buffer->origin()),
                  bit_cast<void*>(next_serial_++)};
  return &live_.back();
}

Result<MemoryTable::Entry> MemoryTable::find(const rknn_tensor_mem* memory) const {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(serial_of(memory));
  if (found == entries_.end()) {
    return no_such_memory(memory);
  }
  Entry entry = found->second;
  const int64_t available = entry.region.buffer->size();
  if (memory->offset < 0 || memory->offset > available) {
    return Status::invalid_argument("`offset` is {}, but the memory has {} bytes", memory->offset,
                                    available);
  }
  entry.region.offset = memory->offset;
  entry.region.size = std::min<int64_t>(memory->size, available - memory->offset);
  return entry;
}

Status MemoryTable::remove(const rknn_tensor_mem* memory) {
  // Declared first, so that the memory is freed after the lock is released.
  decltype(entries_)::node_type removed;
  const std::lock_guard lock(mutex_);
  removed = entries_.extract(serial_of(memory));
  if (removed.empty()) {
    return no_such_memory(memory);
  }
  const Record& entry = removed.mapped();
  entry.region.buffer->mark_destroyed();
  if (entry.check_mode != Checker::Mode::kOff) {
    mem::cache_model().remove(entry.region);
  }
  // The other fields stay: programs read the fd and the address afterwards, to release their own.
  entry.description->priv_data = nullptr;
  retired_.splice(retired_.end(), live_, entry.description);
  return Status::ok();
}

std::shared_ptr<mem::Buffer> MemoryTable::find_owner(Bytes bytes) const {
  const std::lock_guard lock(mutex_);
  for (const auto& [serial, entry] : entries_) {
    const mem::Buffer& buffer = *entry.region.buffer;
    const uintptr_t offset =
        reinterpret_cast<uintptr_t>(bytes.data()) - reinterpret_cast<uintptr_t>(buffer.start());
    if (buffer.origin() == mem::Buffer::Origin::kAllocated &&
        Bytes(buffer.start(), buffer.size()).holds(offset, bytes.size())) {
      return entry.region.buffer;
    }
  }
  return nullptr;
}

void MemoryTable::report_leftovers() const {
  // Another thread may be stuck in a call, or be missing after a fork.
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock.owns_lock()) {
    return;
  }
  int64_t count = 0;
  int64_t bytes = 0;
  for (const auto& [serial, entry] : entries_) {
    if (entry.check_mode != Checker::Mode::kOff) {
      ++count;
      bytes += entry.region.size;
    }
  }
  if (count > 0) {
    log_check_finding(fmt::format(
        "{} rknn_tensor_mem of {} bytes in all are left at exit; call rknn_destroy_mem for each",
        count, bytes));
  }
}

MemoryTable& memories() {
  // Never destroyed: programs destroy memory from their own static destructors.
  static MemoryTable& table = *new MemoryTable;
  return table;
}

}  // namespace outcrop
