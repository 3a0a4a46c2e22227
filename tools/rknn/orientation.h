// Cameras store a picture as the sensor saw it, and note in its Exif data how to turn it.
#pragma once

#include "base/bytes.h"

namespace outcrop::tool {

// The way from an upright pixel's place to its stored one: first swap, then mirror.
struct Orientation {
  bool swaps_axes = false;
  bool mirrors_x = false;
  bool mirrors_y = false;
};

// Of a JPEG or PNG file. Upright if it states none, or if its Exif data is damaged.
Orientation orientation_of(Bytes file);

inline constexpr std::string_view kJpegMagic = "\xFF\xD8";
inline constexpr std::string_view kPngMagic = "\x89PNG\r\n\x1A\n";

}  // namespace outcrop::tool
