// Where a caller's buffer keeps each element of an image.
#pragma once

#include <cstdint>
#include <tuple>

#include "base/shape.h"

namespace outcrop {

// Element (n, c, h, w) is at
//   n * sample + c / block_channels * block + h * row + w * column + c % block_channels.
// That covers NCHW, NHWC and NC1HWC2, with any padding. All numbers count elements.
struct Arrangement {
  int64_t block_channels = 1;
  int64_t sample = 0;
  int64_t block = 0;
  int64_t row = 0;
  int64_t column = 0;

  static Arrangement nchw(const Shape& image);
  static Arrangement channels_last(const Shape& image);
  // The sizes are those that the buffer has room for.
  static Arrangement nhwc(int64_t rows, int64_t columns, int64_t channels);
  // Each block of `block_channels` has room for `surface` pixels.
  static Arrangement nc1hwc2(const Shape& image, int64_t blocks, int64_t surface,
                             int64_t block_channels);

  // The elements that a buffer needs, with all padding.
  int64_t count(const Shape& image) const { return image[kBatchAxis] * sample; }

  // The pixels that a row has room for.
  int64_t w_stride() const { return row / column; }
  // Whether that many channels of a pixel lie side by side.
  bool has_adjacent(int64_t channels) const {
    return channels <= block_channels || block == block_channels;
  }
  // Whether each element of `image` has the same place in both.
  bool places_alike(const Arrangement& other, const Shape& image) const;

  bool operator==(const Arrangement& other) const {
    return std::tie(block_channels, sample, block, row, column) ==
           std::tie(other.block_channels, other.sample, other.block, other.row, other.column);
  }
};

}  // namespace outcrop
