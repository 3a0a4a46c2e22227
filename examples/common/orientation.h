// Cameras store a picture as the sensor saw it, and note in its Exif data how to turn it.
#pragma once

#include <cstddef>
#include <string_view>

namespace example {

inline constexpr std::string_view kJpegMagic = "\xFF\xD8";
inline constexpr std::string_view kPngMagic = "\x89PNG\r\n\x1A\n";

struct PictureSize {
  int width = 0;
  int height = 0;
};

// The way from an upright pixel's place to its stored one: first swap, then mirror.
struct Orientation {
  bool swaps_axes = false;
  bool mirrors_x = false;
  bool mirrors_y = false;

  // From the bytes of a JPEG or PNG file. Upright if it states none, or if its Exif is damaged.
  static Orientation of(std::string_view file);

  PictureSize upright(PictureSize stored) const;
  // Which of the stored pixels, counted row by row, the upright picture has at this place.
  size_t stored_pixel(PictureSize stored, int x, int y) const;
};

}  // namespace example
