#include "common/orientation.h"

#include <climits>
#include <cstdint>
#include <iterator>
#include <utility>

namespace example {
namespace {

constexpr int kShort = 2;
constexpr int kLong = 4;

// By the value of the Exif tag.
constexpr Orientation kOrientations[] = {
    {},
    {false, false, false},
    {false, true, false},
    {false, true, true},
    {false, false, true},
    {true, false, false},
    {true, false, true},
    {true, true, true},
    {true, true, false},
};

bool holds(std::string_view bytes, int64_t offset, int64_t size) {
  return size >= 0 && offset + size <= static_cast<int64_t>(bytes.size());
}

bool starts_with(std::string_view bytes, std::string_view prefix) {
  return bytes.substr(0, prefix.size()) == prefix;
}

// 0 beyond the end.
int64_t unsigned_at(std::string_view bytes, int64_t offset, int size, bool is_big_endian = true) {
  int64_t value = 0;
  for (int i = 0; i < size && holds(bytes, offset, size); ++i) {
    const auto byte = static_cast<uint8_t>(bytes[offset + (is_big_endian ? i : size - 1 - i)]);
    value = value << CHAR_BIT | byte;
  }
  return value;
}

std::string_view exif_in_jpeg(std::string_view file) {
  constexpr std::string_view kExifPrefix("Exif\0\0", 6);
  constexpr int kMarker = 0xFF;
  constexpr int kApp1 = 0xE1;
  constexpr int kStartOfScan = 0xDA;
  for (int64_t at = kJpegMagic.size(); unsigned_at(file, at, 1) == kMarker;) {
    const int64_t kind = unsigned_at(file, at + 1, 1);
    if (kind == kMarker) {  // Any number of these may fill the gap before a segment.
      ++at;
      continue;
    }
    const int64_t start = at + kShort + kShort;
    const int64_t size = unsigned_at(file, at + kShort, kShort) - kShort;
    if (kind == kStartOfScan || !holds(file, start, size)) {
      break;
    }
    if (kind == kApp1 && starts_with(file.substr(start, size), kExifPrefix)) {
      return file.substr(start, size).substr(kExifPrefix.size());
    }
    at = start + size;
  }
  return {};
}

// A chunk is its size, its name, its data and a checksum.
std::string_view exif_in_png(std::string_view file) {
  for (int64_t at = kPngMagic.size();;) {
    const int64_t start = at + kLong + kLong;
    const int64_t size = unsigned_at(file, at, kLong);
    if (!holds(file, start, size)) {
      return {};
    }
    if (file.substr(at + kLong, kLong) == "eXIf") {
      return file.substr(start, size);
    }
    at = start + size + kLong;
  }
}

}  // namespace

Orientation Orientation::of(std::string_view file) {
  constexpr int64_t kOrientationTag = 0x0112;
  constexpr int64_t kEntrySize = 12;
  constexpr int64_t kValueOffset = 8;
  // Exif data is a TIFF file: its byte order, the offset of a directory, and there the entries.
  const std::string_view exif =
      starts_with(file, kPngMagic) ? exif_in_png(file) : exif_in_jpeg(file);
  const bool is_big_endian = starts_with(exif, "MM");
  const int64_t directory = unsigned_at(exif, kLong, kLong, is_big_endian);
  const int64_t count = unsigned_at(exif, directory, kShort, is_big_endian);
  for (int64_t number = 0; number < count; ++number) {
    const int64_t entry = directory + kShort + number * kEntrySize;
    if (unsigned_at(exif, entry, kShort, is_big_endian) == kOrientationTag) {
      const auto value =
          static_cast<size_t>(unsigned_at(exif, entry + kValueOffset, kShort, is_big_endian));
      return value < std::size(kOrientations) ? kOrientations[value] : Orientation{};
    }
  }
  return {};
}

PictureSize Orientation::upright(PictureSize stored) const {
  return swaps_axes ? PictureSize{stored.height, stored.width} : stored;
}

size_t Orientation::stored_pixel(PictureSize stored, int x, int y) const {
  if (swaps_axes) {
    std::swap(x, y);
  }
  const size_t column = mirrors_x ? stored.width - 1 - x : x;
  const size_t row = mirrors_y ? stored.height - 1 - y : y;
  return row * stored.width + column;
}

}  // namespace example
