#include "rknn/orientation.h"

#include <climits>
#include <iterator>

#include "base/text.h"

namespace outcrop::tool {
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

// 0 beyond the end.
int64_t unsigned_at(Bytes bytes, int64_t offset, int size, bool is_big_endian = true) {
  int64_t value = 0;
  for (int i = 0; i < size && bytes.holds(offset, size); ++i) {
    value = value << CHAR_BIT | bytes.data()[offset + (is_big_endian ? i : size - 1 - i)];
  }
  return value;
}

Bytes exif_in_jpeg(Bytes file) {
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
    if (kind == kStartOfScan || !file.holds(start, size)) {
      break;
    }
    if (kind == kApp1 && starts_with(file.part(start, size).text(), kExifPrefix)) {
      return file.part(start, size).from(kExifPrefix.size());
    }
    at = start + size;
  }
  return {};
}

// A chunk is its size, its name, its data and a checksum.
Bytes exif_in_png(Bytes file) {
  for (int64_t at = kPngMagic.size();;) {
    const int64_t start = at + kLong + kLong;
    const int64_t size = unsigned_at(file, at, kLong);
    if (!file.holds(start, size)) {
      return {};
    }
    if (file.part(at + kLong, kLong).text() == "eXIf") {
      return file.part(start, size);
    }
    at = start + size + kLong;
  }
}

}  // namespace

Orientation orientation_of(Bytes file) {
  constexpr int64_t kOrientationTag = 0x0112;
  constexpr int64_t kEntrySize = 12;
  constexpr int64_t kValueOffset = 8;
  // Exif data is a TIFF file: its byte order, the offset of a directory, and there the entries.
  const Bytes exif = starts_with(file.text(), kPngMagic) ? exif_in_png(file) : exif_in_jpeg(file);
  const bool is_big_endian = starts_with(exif.text(), "MM");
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

}  // namespace outcrop::tool
