#include "base/npy.h"

#include "base/arithmetic.h"
#include "base/file.h"

namespace outcrop {

Status save_npy(const std::string& path, DataType type, const Shape& shape, Bytes elements) {
  constexpr std::string_view kMagicAndVersion("\x93NUMPY\x01\x00", 8);
  constexpr int64_t kStart = kMagicAndVersion.size() + sizeof(uint16_t);
  constexpr int64_t kDataAlignment = 64;
  // The first letter of numpy's name for a type is also its letter here.
  std::string header = fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': (",
                                   size_of(type) == 1 ? '|' : '<', name_of(type)[0], size_of(type));
  for (const int64_t size : shape) {
    header += fmt::format("{},", size);
  }
  header += ")}";
  const auto length = static_cast<uint16_t>(
      round_up(kStart + static_cast<int64_t>(header.size()) + 1, kDataAlignment) - kStart);
  header.resize(length - 1, ' ');
  header += '\n';
  return write_file(
      path, {Bytes::of(kMagicAndVersion), {&length, sizeof(length)}, Bytes::of(header), elements});
}

}  // namespace outcrop
