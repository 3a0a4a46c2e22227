#include "core/endpoint.h"

#include <algorithm>
#include <limits>

#include "base/arithmetic.h"

namespace outcrop {

Shape with_batch(Shape shape, int64_t batch_size) {
  if (shape.empty() && batch_size > 1) {
    shape = {1};
  }
  if (!shape.empty()) {
    shape[kBatchAxis] *= batch_size;
  }
  return shape;
}

Endpoint::Endpoint(const Graph& graph, Direction direction, uint32_t index, int64_t batch_size,
                   const SocInfo& soc)
    : direction_(direction),
      index_(index),
      port_(&(is_input() ? graph.inputs : graph.outputs)[index]),
      tensor_(&graph.tensors[port_->tensor]),
      soc_(&soc),
      batch_size_(batch_size),
      shape_(with_batch(tensor_->shape, batch_size)) {
  if (is_image(shape_)) {
    image_ = shape_;
  } else if (port_->mean.empty()) {
    image_ = {batch_size, 1, 1, count() / batch_size};
  } else {
    image_ = {shape_[kBatchAxis], count() / shape_[kBatchAxis], 1, 1};
  }
}

int64_t Endpoint::atom() const {
  return std::max<int64_t>(soc_->atom_bytes / size_of(tensor_->type()), 1);
}

bool Endpoint::is_blocked() const {
  const Shape& native = tensor_->native.shape;
  return native.size() == kBlockedRank && is_within(native, std::numeric_limits<int32_t>::max()) &&
         native[kBlocksAxis] * native[kBlockChannelsAxis] >= shape_[kChannelAxis];
}

rknn_tensor_format Endpoint::native_format() const {
  if (!is_image(shape_)) {
    return RKNN_TENSOR_UNDEFINED;
  }
  if (!is_blocked()) {
    return tensor_->native.is_channels_last ? RKNN_TENSOR_NHWC : RKNN_TENSOR_NCHW;
  }
  return is_input() && is_picture(shape_) ? RKNN_TENSOR_NHWC : RKNN_TENSOR_NC1HWC2;
}

Arrangement Endpoint::native_arrangement() const {
  const int64_t rows = image_[kRowAxis];
  const int64_t columns = image_[kColumnAxis];
  const Shape& native = tensor_->native.shape;
  const bool pads_surfaces = !is_input() || soc_->pads_input_surfaces;
  switch (native_format()) {
    case RKNN_TENSOR_NHWC:
      return Arrangement::nhwc(rows, round_up(columns, is_blocked() ? atom() : 1),
                               image_[kChannelAxis]);
    case RKNN_TENSOR_NC1HWC2:
      return Arrangement::nc1hwc2(image_, native[kBlocksAxis],
                                  pads_surfaces ? padded_surface(rows * columns) : rows * columns,
                                  native[kBlockChannelsAxis]);
    default: return Arrangement::nchw(image_);
  }
}

int64_t Endpoint::nhwc_output_channels() const {
  const int64_t channels = image_[kChannelAxis];
  return soc_->pads_nhwc_outputs && channels > 1 ? round_up(channels, atom()) : channels;
}

std::string Endpoint::describe() const {
  return fmt::format("{} {} ('{}')", is_input() ? "input" : "output", index_, tensor_->name);
}

}  // namespace outcrop
