#include "model/rknn/lift_tensor.h"

#include <cmath>
#include <cstring>

#include "base/limits.h"

namespace outcrop::rknn {
namespace {

Result<Tensor> lift_description(const FileTensor& source) {
  const std::optional<DataType> type = data_type_of_onnx(static_cast<int>(source.element_type));
  if (!type) {
    return Status::unsupported("tensor '{}' has the unknown element type {}", source.name,
                               static_cast<int>(source.element_type));
  }
  Tensor tensor;
  tensor.name = source.name;
  tensor.shape = source.shape;
  tensor.native = {source.native_shape, source.layout == file::Layout::Nhwc, source.size};
  tensor.encoding.type = *type;
  // A float constant can carry a scale that means nothing.
  if (!source.scale.empty() && !is_float(*type) && *type != DataType::kBool) {
    tensor.encoding.scale = source.scale[0];
    tensor.encoding.zero_point = source.zero_point.empty() ? 0 : source.zero_point[0];
  }
  const int32_t zero_point = tensor.encoding.zero_point;
  if (!std::isfinite(tensor.encoding.scale) || tensor.byte_size() > limits::kLargestTensor ||
      (*type == DataType::kInt8 && (zero_point < INT8_MIN || zero_point > INT8_MAX))) {
    return Status::invalid_model("tensor '{}' has the shape {}, scale {} and zero point {}",
                                 tensor.name, to_string(tensor.shape), tensor.encoding.scale,
                                 zero_point);
  }
  return tensor;
}

Status too_little_data(const FileTensor& source) {
  return Status::invalid_model("constant '{}' has {} bytes, too few for {} in the layout {}",
                               source.name, source.data.size(), to_string(source.shape),
                               to_string(source.native_shape));
}

// From [N, C1, H, W, C2], where each H x W surface of more than one pixel is padded.
Status read_blocked(const FileTensor& source, Tensor& tensor) {
  const Shape& native = source.native_shape;
  if (native.size() != kBlockedRank || !is_within(native, limits::kLargestTensor) ||
      tensor.shape.size() < 2) {
    return too_little_data(source);
  }
  const int64_t channels = tensor.shape[1];
  const int64_t lanes = native[kBlockChannelsAxis];
  const int64_t pixels = native[kBlockRowsAxis] * native[kBlockColumnsAxis];
  const int64_t surface = padded_surface(pixels);
  const int64_t size = size_of(tensor.type());
  if (native[kSamplesAxis] * channels * pixels != tensor.count() ||
      channels > native[kBlocksAxis] * lanes ||
      !source.data.holds(0, native[kSamplesAxis] * native[kBlocksAxis] * surface * lanes * size)) {
    return too_little_data(source);
  }
  std::vector<uint8_t> data(tensor.byte_size());
  for (int64_t plane = 0; plane < native[kSamplesAxis] * channels; ++plane) {
    const int64_t channel = plane % channels;
    const int64_t block = plane / channels * native[kBlocksAxis] + channel / lanes;
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      const int64_t position = (block * surface + pixel) * lanes + channel % lanes;
      std::memcpy(&data[(plane * pixels + pixel) * size], source.data.data() + position * size,
                  size);
    }
  }
  tensor.data = std::move(data);
  return Status::ok();
}

}  // namespace

Result<Tensor> lift_activation(const FileTensor& source) {
  ASSIGN_OR_RETURN(Tensor tensor, lift_description(source));
  if (tensor.count() == 0 || !std::isnormal(tensor.encoding.scale) || tensor.encoding.scale < 0) {
    return Status::invalid_model("tensor '{}' has the shape {} and the scale {}", tensor.name,
                                 to_string(tensor.shape), tensor.encoding.scale);
  }
  return tensor;
}

Result<Tensor> lift_constant(const FileTensor& source) {
  ASSIGN_OR_RETURN(Tensor tensor, lift_description(source));
  tensor.is_constant = true;
  if (source.layout == file::Layout::Nc1hwc2) {
    RETURN_IF_ERROR(read_blocked(source, tensor));
    return tensor;
  }
  if ((source.layout != file::Layout::Plain && source.layout != file::Layout::Nchw) ||
      source.compression != 0) {
    return Status::unsupported("constant '{}' has the layout {} and the compression {}",
                               source.name, static_cast<int>(source.layout), source.compression);
  }
  if (!source.data.holds(0, tensor.byte_size())) {
    return too_little_data(source);
  }
  tensor.data = AlignedBuffer::copy_of(source.data.part(0, tensor.byte_size()));
  return tensor;
}

}  // namespace outcrop::rknn
