#include "core/tensor_attr.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/text.h"

namespace outcrop {
namespace {

Shape as_nhwc(const Shape& image) {
  return {image[kBatchAxis], image[kRowAxis], image[kColumnAxis], image[kChannelAxis]};
}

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
  const Arrangement native = endpoint.native_arrangement();
  return static_cast<uint32_t>(native.row / native.column);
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

}  // namespace

rknn_tensor_attr plain_attr(const Endpoint& endpoint) {
  return endpoint.is_input() ? plain_input_attr(endpoint) : plain_output_attr(endpoint);
}

}  // namespace outcrop
