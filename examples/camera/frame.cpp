#include "camera/frame.h"

#include <algorithm>
#include <cstddef>

namespace example {
namespace {

constexpr int kRgbBytes = 3;

// BT.601 with limited range, the default of V4L2, in 8-bit fixed point.
void yuv_to_rgb(int y, int u, int v, uint8_t* rgb) {
  constexpr int kBlack = 16;
  constexpr int kNoColour = 128;
  constexpr int kOne = 256;
  constexpr int kLumaGain = 298;
  constexpr int kChromaGains[kRgbBytes][2] = {{0, 409}, {-100, -208}, {516, 0}};
  for (const auto& [u_gain, v_gain] : kChromaGains) {
    const int value =
        kLumaGain * (y - kBlack) + u_gain * (u - kNoColour) + v_gain * (v - kNoColour);
    *rgb++ = static_cast<uint8_t>(std::clamp((value + kOne / 2) / kOne, 0, UINT8_MAX));
  }
}

int nearest(int position, int source_size, int target_size) {
  return static_cast<int>((2 * int64_t{position} + 1) * source_size / (2 * int64_t{target_size}));
}

}  // namespace

FrameFormat FrameFormat::dense(PixelFormat pixels, int width, int height) {
  switch (pixels) {
    case PixelFormat::kNv12: return {pixels, width, height, width};
    case PixelFormat::kYuyv: return {pixels, width, height, 2 * width};
    default: return {pixels, width, height, kRgbBytes * width};
  }
}

uint32_t FrameFormat::size() const {
  const int rows = pixels == PixelFormat::kNv12 ? height + height / 2 : height;
  return static_cast<uint32_t>(rows) * row_bytes;
}

FrameConverter::FrameConverter(const FrameFormat& source, const FrameFormat& target)
    : source_(source), target_(target), source_columns_(target.width) {
  for (int x = 0; x < target.width; ++x) {
    source_columns_[x] = nearest(x, source.width, target.width);
  }
}

void FrameConverter::convert(const uint8_t* frame, uint8_t* rgb) const {
  const auto row_at = [&](int number) { return frame + ptrdiff_t{number} * source_.row_bytes; };
  for (int target_row = 0; target_row < target_.height; ++target_row) {
    const int y = nearest(target_row, source_.height, target_.height);
    const uint8_t* row = row_at(y);
    uint8_t* pixel = rgb + ptrdiff_t{target_row} * target_.row_bytes;
    for (const ptrdiff_t x : source_columns_) {
      const ptrdiff_t pair = x - x % 2;  // Two neighbours share their colour.
      if (source_.pixels == PixelFormat::kNv12) {
        const uint8_t* colours = row_at(source_.height + y / 2);
        yuv_to_rgb(row[x], colours[pair], colours[pair + 1], pixel);
      } else if (source_.pixels == PixelFormat::kYuyv) {
        yuv_to_rgb(row[2 * x], row[2 * pair + 1], row[2 * pair + 3], pixel);
      } else {
        std::copy_n(row + kRgbBytes * x, kRgbBytes, pixel);
      }
      pixel += kRgbBytes;
    }
  }
}

}  // namespace example
