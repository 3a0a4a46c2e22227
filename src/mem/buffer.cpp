#include "mem/buffer.h"

#include <sys/stat.h>

namespace outcrop::mem {

Result<std::shared_ptr<Buffer>> Buffer::allocate(int64_t size, bool is_cacheable) {
  std::shared_ptr<Buffer> buffer(new Buffer(Origin::kAllocated, size));
  buffer->is_cacheable_ = is_cacheable;
  ASSIGN_OR_RETURN(buffer->own_fd_, allocate_shareable(size, is_cacheable));
  RETURN_IF_ERROR(buffer->adopt(buffer->own_fd_.get(), nullptr));
  return buffer;
}

std::shared_ptr<Buffer> Buffer::allocate_private(int64_t size) {
  std::shared_ptr<Buffer> buffer(new Buffer(Origin::kAllocated, size));
  buffer->own_bytes_ = AlignedBuffer::uninitialized(size);
  buffer->start_ = buffer->own_bytes_.data();
  return buffer;
}

Result<std::shared_ptr<Buffer>> Buffer::of_device(uint64_t device,
                                                  std::shared_ptr<DeviceMemory> memory, UniqueFd fd,
                                                  int64_t size, bool is_cacheable) {
  std::shared_ptr<Buffer> buffer(new Buffer(Origin::kAllocated, size));
  buffer->is_cacheable_ = is_cacheable;
  buffer->bus_address_ = memory->address();
  buffer->own_fd_ = std::move(fd);
  RETURN_IF_ERROR(buffer->adopt(buffer->own_fd_.get(), memory->data()));
  const int domain = memory->domain();
  buffer->add_view(device, domain, std::move(memory));
  return buffer;
}

Result<std::shared_ptr<Buffer>> Buffer::import(int fd, void* start, int64_t end) {
  std::shared_ptr<Buffer> buffer(new Buffer(Origin::kDescriptor, end));
  RETURN_IF_ERROR(buffer->adopt(fd, start));
  return buffer;
}

Result<std::shared_ptr<Buffer>> Buffer::wrap_physical(uint64_t address, void* start, int64_t size) {
  if (start == nullptr) {
    return Status::invalid_argument(
        "virt_addr is NULL, and physical memory cannot be mapped here; pass your mapping of it");
  }
  std::shared_ptr<Buffer> buffer(new Buffer(Origin::kPhysical, size));
  buffer->start_ = static_cast<uint8_t*>(start);
  buffer->bus_address_ = address;
  buffer->identity_ = {0, reinterpret_cast<uintptr_t>(start)};
  return buffer;
}

Status Buffer::adopt(int fd, void* start) {
  struct stat facts {};
  if (::fstat(fd, &facts) != 0) {
    return Status::invalid_argument("descriptor {} is not open; pass a dma-buf's", fd);
  }
  is_dma_buf_ = !S_ISCHR(facts.st_mode) && mem::is_dma_buf(fd);
  if (!is_dma_buf_ && !S_ISREG(facts.st_mode)) {
    return Status::invalid_argument("descriptor {} is no memory; pass a dma-buf's or a memfd", fd);
  }
  // Seeking is how a dma-buf tells its size, but it would move a file's position.
  const int64_t available = is_dma_buf_ ? ::lseek(fd, 0, SEEK_END) : facts.st_size;
  if (available < size_) {
    return Status::invalid_argument(
        "offset and size end at byte {}, but descriptor {} has {} bytes; `size` counts from "
        "`offset`",
        size_, fd, available);
  }
  if (start == nullptr) {
    ASSIGN_OR_RETURN(own_mapping_, Mapping::create(fd, size_));
    start = own_mapping_.data();
  }
  start_ = static_cast<uint8_t*>(start);
  fd_ = fd;
  identity_ = {facts.st_dev, facts.st_ino};
  return Status::ok();
}

Status Buffer::sync(SyncDirection direction, int64_t offset, int64_t size) const {
  // The NPU driver's own buffers may ignore a sync through their descriptor.
  const std::lock_guard lock(views_mutex_);
  for (const KeptView& kept : views_) {
    if (kept.view && kept.view->can_sync()) {
      return kept.view->sync(direction, offset, size);
    }
  }
  return is_dma_buf_ ? sync_dma_buf(fd_, direction) : Status::ok();
}

std::optional<Buffer::View> Buffer::find_view(uint64_t device, int domain) const {
  const std::lock_guard lock(views_mutex_);
  for (const KeptView& kept : views_) {
    if (kept.device == device && kept.domain == domain) {
      return kept.view;
    }
  }
  return std::nullopt;
}

void Buffer::add_view(uint64_t device, int domain, View view) {
  const std::lock_guard lock(views_mutex_);
  views_.push_back({device, domain, std::move(view)});
}

// Two mappings of one descriptor have different addresses.
bool Region::overlaps(const Region& other) const {
  const bool is_same_file = buffer->fd() >= 0 && buffer->identity() == other.buffer->identity();
  const auto start_of = [&](const Region& region) {
    return is_same_file ? static_cast<uint64_t>(region.offset)
                        : uint64_t{reinterpret_cast<uintptr_t>(region.data())};
  };
  return start_of(*this) < start_of(other) + other.size && start_of(other) < start_of(*this) + size;
}

}  // namespace outcrop::mem
