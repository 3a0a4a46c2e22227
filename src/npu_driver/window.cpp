#include "npu_driver/window.h"

#include <cstring>

namespace outcrop::npu_driver {

Result<Window> Window::allocate(Device& device, const Allocation& allocation) {
  if (allocation.size == 0) {
    return Window();
  }
  ASSIGN_OR_RETURN(Memory memory, device.allocate(allocation));
  std::memset(memory->data(), 0, memory->size());
  RETURN_IF_ERROR(memory->sync(mem::SyncDirection::kBoth, 0, memory->size()));
  return Window(std::move(memory));
}

Window Window::of_caller(Device& device, int domain, const mem::Region& region, int64_t size) {
  constexpr int64_t kAlignment = 16;
  mem::Buffer& buffer = *region.buffer;
  if (region.offset % kAlignment != 0) {
    return {};
  }
  std::optional<Memory> view = buffer.find_view(device.serial(), domain);
  if (!view) {
    view = device.import(buffer, domain);
    buffer.add_view(device.serial(), domain, *view);
  }
  if (*view == nullptr) {
    return {};
  }
  // What lies behind memory that we have allocated is nobody's.
  const bool owns_rest = buffer.origin() == mem::Buffer::Origin::kAllocated &&
                         region.offset + region.size == buffer.size();
  if (size > (owns_rest ? (*view)->size() - region.offset : region.size)) {
    return {};
  }
  Window window(*view, region.offset);
  window.buffer_ = region.buffer;
  return window;
}

std::shared_ptr<mem::Buffer> allocate_for_caller(Device& device, int domain,
                                                 const MemoryRequest& request, int64_t room) {
  if (!device.traits().shares_memory) {
    return nullptr;
  }
  const bool is_cacheable = request.is_cacheable || !device.traits().has_uncached_memory;
  Allocation allocation = {room, domain, is_cacheable};
  allocation.prefers_sram = request.prefers_sram;
  const Result<Window> window = Window::allocate(device, allocation);
  if (!window.is_ok()) {
    return nullptr;
  }
  const Memory& memory = window.value().memory();
  const Result<std::shared_ptr<mem::Buffer>> buffer = mem::Buffer::of_device(
      device.serial(), memory, device.share(*memory), request.size, is_cacheable);
  return buffer.is_ok() ? buffer.value() : nullptr;
}

}  // namespace outcrop::npu_driver
