#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace example {

// Rows of pixels without padding: what the API calls uint8 NHWC. Failures throw.
struct Picture {
  int width = 0;
  int height = 0;
  int channels = 0;
  std::vector<uint8_t> pixels;

  Picture(int width, int height, int channels, uint8_t fill = 0);

  // From a JPEG or PNG file, upright, as grey (1 channel), RGB (3) or RGBA (4).
  static Picture load(const std::string& path, int channels);
  // JPEG if the name ends so, else PNG.
  void save(const std::string& path) const;

  uint8_t* at(int x, int y) { return &pixels[(static_cast<size_t>(y) * width + x) * channels]; }

  // Stretches `source` over a rectangle of this picture.
  void paste(const Picture& source, int left, int top, int pasted_width, int pasted_height);
};

}  // namespace example
