// Checked access to bytes that came from outside.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace outcrop {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files are read as little-endian");

// Reads a T from an address of any alignment.
template <typename T>
T load_unaligned(const void* address) {
  T value;
  std::memcpy(&value, address, sizeof(T));
  return value;
}

template <typename To, typename From>
To bit_cast(From value) {
  static_assert(sizeof(To) == sizeof(From));
  return load_unaligned<To>(&value);
}

// A C program may put any number in a variable of an enum's type.
template <typename Enum>
int number_in(const Enum& variable) {
  return load_unaligned<int>(&variable);
}

// Bytes that someone else owns.
class Bytes {
 public:
  Bytes() = default;
  Bytes(const void* data, int64_t size) : data_(static_cast<const uint8_t*>(data)), size_(size) {}
  static Bytes of(std::string_view text) {
    return {text.data(), static_cast<int64_t>(text.size())};
  }

  const uint8_t* data() const { return data_; }
  int64_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

  // Safe for any values, such as a file's own 64-bit sizes. A negative one never fits.
  bool holds(uint64_t offset, uint64_t count) const {
    const auto size = static_cast<uint64_t>(size_);
    return offset <= size && count <= size - offset;
  }

  // The caller has checked these three with holds().
  Bytes part(int64_t offset, int64_t count) const { return {data_ + offset, count}; }
  Bytes from(int64_t offset) const { return part(offset, size_ - offset); }
  template <typename T>
  T read(int64_t offset) const {
    return load_unaligned<T>(data_ + offset);
  }

  // Element `index` of an array of T.
  template <typename T>
  T element(int64_t index) const {
    return read<T>(index * int64_t{sizeof(T)});
  }

  std::string_view text() const {
    return {reinterpret_cast<const char*>(data_), static_cast<size_t>(size_)};
  }

 private:
  const uint8_t* data_ = nullptr;
  int64_t size_ = 0;
};

}  // namespace outcrop
