#pragma once

#include <memory>

#include "npu_driver/device.h"

namespace outcrop::npu_driver {

// Bytes that both the CPU and the NPU reach: memory of our own or of the caller's, from some
// offset.
class Window {
 public:
  Window() = default;
  explicit Window(Memory memory, int64_t offset = 0)
      : memory_(std::move(memory)), offset_(offset) {}

  // Filled with zeros, for the NPU too. Empty if the size is 0.
  static Result<Window> allocate(Device& device, const Allocation& allocation);

  // Empty unless the NPU can work in the first `size` bytes of `region`.
  static Window of_caller(Device& device, int domain, const mem::Region& region, int64_t size);

  explicit operator bool() const { return memory_ != nullptr; }
  const Memory& memory() const { return memory_; }
  const mem::Buffer* callers_buffer() const { return buffer_.get(); }  // Null for our own.
  bool starts(const mem::Region& region) const {
    return buffer_ == region.buffer && offset_ == region.offset;
  }

  uint32_t address() const {
    return memory_ ? memory_->address() + static_cast<uint32_t>(offset_) : 0;
  }
  uint8_t* data() const { return (buffer_ ? buffer_->start() : memory_->data()) + offset_; }

  Status sync(mem::SyncDirection direction, int64_t offset, int64_t size) const {
    return buffer_ ? buffer_->sync(direction, offset_ + offset, size)
                   : memory_->sync(direction, offset_ + offset, size);
  }

 private:
  std::shared_ptr<mem::Buffer> buffer_;
  Memory memory_;
  int64_t offset_ = 0;
};

// Memory for rknn_create_mem. It has `room` bytes, which may be more than the caller is told.
// Null if the device has none to give.
std::shared_ptr<mem::Buffer> allocate_for_caller(Device& device, int domain,
                                                 const MemoryRequest& request, int64_t room);

}  // namespace outcrop::npu_driver
