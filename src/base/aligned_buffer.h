#pragma once

#include <cstdint>
#include <cstring>
#include <limits>
#include <memory>
#include <new>

#include "base/bytes.h"

namespace outcrop {

inline constexpr int64_t kCacheLine = 64;

// Zeroed bytes on the heap that start on a cache line. They stay in place when the buffer moves.
class AlignedBuffer {
 public:
  AlignedBuffer() = default;
  explicit AlignedBuffer(int64_t size) : data_(allocate(size)), size_(size) {
    std::memset(data(), 0, size);
  }

  // For a caller that fills it at once.
  static AlignedBuffer uninitialized(int64_t size) {
    AlignedBuffer buffer;
    buffer.data_.reset(allocate(size));
    buffer.size_ = size;
    return buffer;
  }

  static AlignedBuffer copy_of(Bytes bytes) {
    AlignedBuffer copy = uninitialized(bytes.size());
    if (!bytes.empty()) {
      std::memcpy(copy.data(), bytes.data(), bytes.size());
    }
    return copy;
  }

  uint8_t* data() const { return data_.get(); }
  int64_t size() const { return size_; }
  Bytes bytes() const { return {data(), size_}; }

  template <typename T>
  T* as() const {
    return reinterpret_cast<T*>(data());
  }

 private:
  static constexpr std::align_val_t kAlignment{kCacheLine};

  struct Free {
    void operator()(uint8_t* data) const { ::operator delete(data, kAlignment); }
  };

  static uint8_t* allocate(int64_t size) {
    if (size < 0 || size > std::numeric_limits<ptrdiff_t>::max()) {
      throw std::bad_alloc();  // size_t would cut it on a 32-bit board.
    }
    return static_cast<uint8_t*>(::operator new(size, kAlignment));
  }

  std::unique_ptr<uint8_t, Free> data_;
  int64_t size_ = 0;
};

}  // namespace outcrop
