// Camera frames, and their conversion to a model's input.
#pragma once

#include <cstdint>
#include <vector>

namespace example {

enum class PixelFormat { kRgb, kNv12, kYuyv };

struct FrameFormat {
  PixelFormat pixels = PixelFormat::kRgb;
  int width = 0;
  int height = 0;
  int row_bytes = 0;  // With padding. NV12 has it for both of its planes.

  // Without padding.
  static FrameFormat dense(PixelFormat pixels, int width, int height);

  uint32_t size() const;

  bool operator==(const FrameFormat& other) const {
    return pixels == other.pixels && width == other.width && height == other.height &&
           row_bytes == other.row_bytes;
  }
};

// Turns frames into RGB of another size, in one pass, by the nearest pixel. On a board the RGA does
// this without the CPU: see docs/zero-copy.md.
class FrameConverter {
 public:
  FrameConverter(const FrameFormat& source, const FrameFormat& target);

  void convert(const uint8_t* frame, uint8_t* rgb) const;

 private:
  FrameFormat source_;
  FrameFormat target_;
  std::vector<int> source_columns_;
};

}  // namespace example
