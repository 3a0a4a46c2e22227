#include "core/arrangement.h"

namespace outcrop {

Arrangement Arrangement::nchw(const Shape& image) {
  return nc1hwc2(image, image[kChannelAxis], image[kRowAxis] * image[kColumnAxis], 1);
}

Arrangement Arrangement::nhwc(const Shape& padded) {
  return nc1hwc2(padded, 1, padded[kRowAxis] * padded[kColumnAxis], padded[kChannelAxis]);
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

bool Arrangement::is_dense_nhwc(const Shape& image) const {
  const Strides dense = strides_of(image, Layout::kChannelsLast);
  const auto agrees = [&](ImageAxis axis, int64_t stride) {
    return image[axis] == 1 || stride == dense[axis];
  };
  const bool are_channels_adjacent =
      image[kChannelAxis] <= block_channels || block == block_channels;
  return are_channels_adjacent && agrees(kBatchAxis, sample) && agrees(kRowAxis, row) &&
         agrees(kColumnAxis, column);
}

}  // namespace outcrop
