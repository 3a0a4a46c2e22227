#include "core/arrangement.h"

namespace outcrop {

Arrangement Arrangement::nchw(const Shape& image) {
  return nc1hwc2(image, image[kChannelAxis], image[kRowAxis] * image[kColumnAxis], 1);
}

Arrangement Arrangement::channels_last(const Shape& image) {
  return nhwc(image[kRowAxis], image[kColumnAxis], image[kChannelAxis]);
}

Arrangement Arrangement::nhwc(int64_t rows, int64_t columns, int64_t channels) {
  Arrangement arrangement;
  arrangement.block_channels = arrangement.column = channels;
  arrangement.row = columns * channels;
  arrangement.sample = arrangement.block = rows * arrangement.row;
  return arrangement;
}

Arrangement Arrangement::nc1hwc2(const Shape& image, int64_t blocks, int64_t surface,
                                 int64_t block_channels) {
  Arrangement arrangement;
  arrangement.block_channels = block_channels;
  arrangement.column = block_channels;
  arrangement.row = image[kColumnAxis] * block_channels;
  arrangement.block = surface * block_channels;
  arrangement.sample = blocks * arrangement.block;
  return arrangement;
}

bool Arrangement::places_alike(const Arrangement& other, const Shape& image) const {
  const int64_t channels = image[kChannelAxis];
  const bool are_channels_alike = (has_adjacent(channels) && other.has_adjacent(channels)) ||
                                  (block_channels == other.block_channels && block == other.block);
  return are_channels_alike && (image[kBatchAxis] == 1 || sample == other.sample) &&
         (image[kRowAxis] == 1 || row == other.row) &&
         (image[kColumnAxis] == 1 || column == other.column);
}

}  // namespace outcrop
