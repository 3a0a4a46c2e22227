#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "base/aligned_buffer.h"
#include "base/mapping.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "mem/device_memory.h"
#include "mem/dma_buf.h"

namespace outcrop::mem {

// The memory behind an rknn_tensor_mem. Bindings share it, so what the runtime allocated stays
// valid for them after rknn_destroy_mem.
class Buffer {
 public:
  // The numbers are those of rknn_tensor_mem_flags.
  enum class Origin {
    kAllocated = RKNN_TENSOR_MEMORY_FLAGS_ALLOC_INSIDE,
    kDescriptor = RKNN_TENSOR_MEMORY_FLAGS_FROM_FD,
    kPhysical = RKNN_TENSOR_MEMORY_FLAGS_FROM_PHYS,
  };

  // The same for all buffers that wrap the same memory.
  using Identity = std::pair<uint64_t, uint64_t>;

  static Result<std::shared_ptr<Buffer>> allocate(int64_t size, bool is_cacheable);
  // Memory that only this process reaches. It has no descriptor.
  static std::shared_ptr<Buffer> allocate_private(int64_t size);
  // Memory that the device with this serial number has allocated, and exported as `fd`.
  static Result<std::shared_ptr<Buffer>> of_device(uint64_t device,
                                                   std::shared_ptr<DeviceMemory> memory,
                                                   UniqueFd fd, int64_t size, bool is_cacheable);
  // `fd` stays the caller's, and is neither closed nor duplicated. `start` is the caller's mapping
  // of it, or null. The data ends at `end`.
  static Result<std::shared_ptr<Buffer>> import(int fd, void* start, int64_t end);
  static Result<std::shared_ptr<Buffer>> wrap_physical(uint64_t address, void* start, int64_t size);

  Origin origin() const { return origin_; }
  uint8_t* start() const { return start_; }
  int64_t size() const { return size_; }
  int fd() const { return fd_; }
  Identity identity() const { return identity_; }
  // The physical address that the caller gave, or that in the device which allocated it, or 0.
  uint64_t bus_address() const { return bus_address_; }
  bool is_cacheable() const { return is_cacheable_; }
  bool is_dma_buf() const { return is_dma_buf_; }

  // Covers at least the range. Does nothing for memory that no device can reach.
  Status sync(SyncDirection direction, int64_t offset, int64_t size) const;

  // How a device sees this buffer in one of its domains. Null if it cannot, and empty if that has
  // not been tried. A view lasts as long as the buffer, so that binding it again costs nothing.
  using View = std::shared_ptr<DeviceMemory>;
  std::optional<View> find_view(uint64_t device, int domain) const;
  void add_view(uint64_t device, int domain, View view);

  // rknn_destroy_mem was called. Imported memory is then its owner's to unmap, and out of bounds.
  void mark_destroyed() { is_destroyed_ = true; }
  bool is_destroyed() const { return is_destroyed_; }
  bool is_gone() const { return is_destroyed_ && origin_ != Origin::kAllocated; }

  // The calls of rknn_mem_sync, after any of which the content may be new.
  void count_caller_sync() { ++caller_syncs_; }
  uint64_t caller_syncs() const { return caller_syncs_; }

  // Runs that are using it as their internal memory.
  std::atomic<int>& running_users() { return running_users_; }

 private:
  struct KeptView {
    uint64_t device;
    int domain;
    View view;
  };

  Buffer(Origin origin, int64_t size) : origin_(origin), size_(size) {}
  Status adopt(int fd, void* start);

  Origin origin_;
  int64_t size_;
  uint8_t* start_ = nullptr;
  int fd_ = -1;
  Identity identity_;
  uint64_t bus_address_ = 0;
  bool is_cacheable_ = true;
  bool is_dma_buf_ = false;
  UniqueFd own_fd_;
  Mapping own_mapping_;
  AlignedBuffer own_bytes_;
  mutable std::mutex views_mutex_;
  std::vector<KeptView> views_;
  std::atomic<bool> is_destroyed_{false};
  std::atomic<uint64_t> caller_syncs_{0};
  std::atomic<int> running_users_{0};
};

// The part of a buffer that an rknn_tensor_mem names.
struct Region {
  std::shared_ptr<Buffer> buffer;
  int64_t offset = 0;
  int64_t size = 0;

  explicit operator bool() const { return buffer != nullptr; }
  uint8_t* data() const { return buffer->start() + offset; }
  bool overlaps(const Region& other) const;
  Status sync(SyncDirection direction) const { return buffer->sync(direction, offset, size); }
};

}  // namespace outcrop::mem
