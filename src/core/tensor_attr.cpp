#include "core/tensor_attr.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/text.h"

namespace outcrop {
namespace {

// Everything but the strides. `padded_count` is the elements with all padding.
rknn_tensor_attr make_attr(const Endpoint& endpoint, rknn_tensor_format format, const Shape& dims,
                           DataType type, int64_t padded_count) {
  rknn_tensor_attr attr{};
  attr.index = endpoint.index();
  attr.n_dims = static_cast<uint32_t>(dims.size());
  std::copy(dims.begin(), dims.end(), attr.dims);
  copy_terminated(endpoint.tensor().name, attr.name);
  attr.n_elems = static_cast<uint32_t>(element_count(dims));
  attr.size = static_cast<uint32_t>(attr.n_elems * size_of(type));
  attr.size_with_stride = static_cast<uint32_t>(padded_count * size_of(type));
  attr.fmt = format;
  attr.type = static_cast<rknn_tensor_type>(type);
  attr.qnt_type = RKNN_TENSOR_QNT_AFFINE_ASYMMETRIC;
  attr.zp = endpoint.tensor().encoding.zero_point;
  attr.scale = endpoint.tensor().encoding.scale;
  return attr;
}

uint32_t width_stride(const Endpoint& endpoint) {
  return static_cast<uint32_t>(endpoint.native_arrangement().w_stride());
}

rknn_tensor_attr plain_input_attr(const Endpoint& input) {
  const Tensor& tensor = input.tensor();
  const DataType type = input.port().reported_type;
  const int64_t reserved = tensor.native.size / size_of(tensor.type()) * input.batch_size();
  const int64_t padded_count = std::max(reserved, input.count());
  if (!is_image(input.shape())) {
    return make_attr(input, RKNN_TENSOR_UNDEFINED, input.shape(), type, padded_count);
  }
  rknn_tensor_attr attr =
      make_attr(input, RKNN_TENSOR_NHWC, as_nhwc(input.shape()), type, padded_count);
  attr.w_stride = width_stride(input);
  return attr;
}

rknn_tensor_attr plain_output_attr(const Endpoint& output) {
  const DataType type = output.port().reported_type;
  if (!is_image(output.shape())) {
    return make_attr(output, RKNN_TENSOR_UNDEFINED, output.shape(), type, output.count());
  }
  Shape padded = output.shape();
  padded[kChannelAxis] = round_up(padded[kChannelAxis], output.atom());
  padded[kColumnAxis] = round_up(padded[kColumnAxis], output.atom());
  return make_attr(output, RKNN_TENSOR_NCHW, output.shape(), type, element_count(padded));
}

Shape native_dims(const Endpoint& endpoint) {
  const Shape& shape = endpoint.shape();
  const Arrangement native = endpoint.native_arrangement();
  if (endpoint.native_format() == RKNN_TENSOR_NHWC) {
    return as_nhwc(shape);
  }
  if (endpoint.native_format() == RKNN_TENSOR_NC1HWC2) {
    // A surface with padding is reported as one row.
    const int64_t surface = native.block / native.block_channels;
    const int64_t rows = surface == shape[kRowAxis] * shape[kColumnAxis] ? shape[kRowAxis] : 1;
    return {shape[kBatchAxis], native.sample / native.block, rows, surface / rows,
            native.block_channels};
  }
  // The file's own shape is nearly always the same. The vendor reports it even where it is not.
  Shape stated = endpoint.tensor().native.shape;
  if (shape.empty() || stated.size() != shape.size() || !is_within(stated, endpoint.count())) {
    return shape;
  }
  stated[kBatchAxis] = shape[kBatchAxis];
  return stated;
}

}  // namespace

Shape as_nhwc(const Shape& image) {
  return {image[kBatchAxis], image[kRowAxis], image[kColumnAxis], image[kChannelAxis]};
}

bool names(const rknn_tensor_attr& attr, const Endpoint& endpoint) {
  const std::string_view name = endpoint.tensor().name;
  return name.substr(0, sizeof(attr.name) - 1) == text_in(attr.name);
}

rknn_tensor_attr native_attr(const Endpoint& endpoint) {
  const Shape dims = native_dims(endpoint);
  const int64_t padded_count = is_image(endpoint.shape())
                                   ? endpoint.native_arrangement().count(endpoint.image())
                                   : element_count(dims);
  rknn_tensor_attr attr =
      make_attr(endpoint, endpoint.native_format(), dims, endpoint.tensor().type(), padded_count);
  if (endpoint.is_input() && is_image(endpoint.shape())) {
    attr.w_stride = width_stride(endpoint);
  }
  return attr;
}

rknn_tensor_attr native_nhwc_output_attr(const Endpoint& output) {
  if (!is_image(output.shape())) {
    rknn_tensor_attr attr = native_attr(output);
    // Bytes are rounded by a count of elements here, as the vendor's runtime does it.
    const int64_t sample_size = round_up(attr.size / output.batch_size(), output.atom());
    attr.size_with_stride = static_cast<uint32_t>(sample_size * output.batch_size());
    return attr;
  }
  Shape padded = output.shape();
  padded[kChannelAxis] = output.nhwc_output_channels();
  return make_attr(output, RKNN_TENSOR_NHWC, as_nhwc(padded), output.tensor().type(),
                   element_count(padded));
}

rknn_tensor_attr plain_attr(const Endpoint& endpoint) {
  return endpoint.is_input() ? plain_input_attr(endpoint) : plain_output_attr(endpoint);
}

}  // namespace outcrop
