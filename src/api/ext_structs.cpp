#include "api/ext_structs.h"

#include <cmath>
#include <limits>

#include "base/file.h"

namespace outcrop {

Result<size_t> stated_size(const void* given, std::string_view name) {
  constexpr uint32_t kSmallest = 2 * sizeof(uint32_t);
  constexpr uint32_t kLargest = 4096;
  RETURN_IF_ERROR(check_given(given, name));
  const auto size = load_unaligned<uint32_t>(given);
  if (size < kSmallest || size > kLargest) {
    return Status::invalid_argument("struct_size of `{}` is {}; set it to the struct's sizeof",
                                    name, size);
  }
  return size_t{size};
}

Result<DeclaredPort> read_declaration(const rknn_ext_value_info& info) {
  DeclaredPort port;
  port.name = text_or_empty(info.name);
  const std::optional<DataType> type = data_type_of_api(number_in(info.type));
  if (!type || info.n_dims > kMaxRank) {
    return Status::invalid_argument("'{}' has the type {} and {} axes, which no tensor can have",
                                    port.name, number_in(info.type), info.n_dims);
  }
  if (info.scale != 0 && (is_float(*type) || !std::isnormal(info.scale) || info.scale < 0)) {
    return Status::invalid_argument(
        "'{}' is {} with the scale {}; only integers take a scale, above 0", port.name,
        name_of(*type), info.scale);
  }
  int64_t zero_point = 0;
  store_element(*type, &zero_point, 0, info.zero_point);
  if (load_element(*type, &zero_point, 0) != info.zero_point) {
    return Status::invalid_argument("'{}' has the zero point {}, which is no {}", port.name,
                                    info.zero_point, name_of(*type));
  }
  port.type = *type;
  for (uint32_t axis = 0; axis < info.n_dims; ++axis) {
    const bool is_free = info.dims[axis] < 0;
    port.dimensions.push_back({info.dims[axis], is_free ? text_or_empty(info.symbols[axis]) : ""});
  }
  return port;
}

Result<std::vector<DeclaredPort>> read_declarations(const rknn_ext_value_info* const* infos,
                                                    uint32_t count) {
  RETURN_IF_ERROR(count == 0 ? Status::ok() : check_given(infos, "a list of values"));
  std::vector<DeclaredPort> ports;
  for (uint32_t index = 0; index < count; ++index) {
    ASSIGN_OR_RETURN(const rknn_ext_value_info info, read_struct(infos[index], "a listed value"));
    ASSIGN_OR_RETURN(ports.emplace_back(), read_declaration(info));
  }
  return ports;
}

Result<Shape> fixed_shape_of(const DeclaredPort& port) {
  Shape shape;
  for (const Dimension& dimension : port.dimensions) {
    shape.push_back(dimension.size);
  }
  if (!is_within(shape, std::numeric_limits<int32_t>::max())) {
    return Status::invalid_argument("the shape {} has a free axis or is too large; give each size",
                                    to_string(shape));
  }
  return shape;
}

Result<TensorForm> read_form(const rknn_ext_value_info& info) {
  ASSIGN_OR_RETURN(const DeclaredPort port, read_declaration(info));
  ASSIGN_OR_RETURN(const Shape shape, fixed_shape_of(port));
  ASSIGN_OR_RETURN(const rknn_ext_layout layout,
                   read_enum(info.layout, RKNN_EXT_LAYOUT_NHWC, "layout"));
  const bool is_nhwc = layout == RKNN_EXT_LAYOUT_NHWC;
  Shape padded = shape;
  if (is_nhwc && is_image(shape) && info.w_stride >= shape[kColumnAxis]) {
    padded[kColumnAxis] = info.w_stride;
  }
  const bool has_usable_stride =
      info.w_stride == 0 || (is_nhwc && is_image(shape) && padded.back() == info.w_stride);
  if (element_count(shape) == 0 || (is_nhwc && !is_image(shape)) ||
      !is_within(padded, std::numeric_limits<int32_t>::max()) || !has_usable_stride) {
    return Status::invalid_argument(
        "no tensor has the shape {} with that layout and the w_stride {}; NHWC is for 4-D shapes, "
        "and takes a stride of at least the width",
        to_string(shape), info.w_stride);
  }
  return TensorForm{
      shape,        port.type, info.scale, info.zero_point, static_cast<TensorForm::Order>(layout),
      info.w_stride};
}

rknn_ext_value_info describe_form(const TensorForm& form) {
  rknn_ext_value_info info{};
  info.name = "";
  info.type = static_cast<rknn_tensor_type>(form.type);
  info.n_dims = static_cast<uint32_t>(form.shape.size());
  std::copy(form.shape.begin(), form.shape.end(), info.dims);
  info.scale = form.scale;
  info.zero_point = form.zero_point;
  info.layout = static_cast<rknn_ext_layout>(form.order);
  info.w_stride = static_cast<uint32_t>(form.w_stride);
  info.size = form.byte_size();
  return info;
}

rknn_ext_value_info describe_value(const Tensor& tensor, const Shape& shape) {
  const Encoding encoding = tensor.encoding;
  const bool is_quantized = encoding != Encoding{encoding.type};
  rknn_ext_value_info info =
      describe_form({shape, encoding.type, is_quantized ? encoding.scale : 0, encoding.zero_point});
  info.name = tensor.name.c_str();
  return info;
}

Result<SharedBytes> read_bytes(const rknn_ext_bytes& bytes, Reading reading) {
  ASSIGN_OR_RETURN(const rknn_ext_bytes_kind kind,
                   read_enum(bytes.kind, RKNN_EXT_BYTES_FD, "kind"));
  RETURN_IF_ERROR(kind == RKNN_EXT_BYTES_FD ? Status::ok() : check_given(bytes.data, "data"));
  const FileRange range = {static_cast<int64_t>(bytes.offset), static_cast<int64_t>(bytes.size)};
  if (kind == RKNN_EXT_BYTES_MEMORY) {
    return SharedBytes(AlignedBuffer::copy_of({bytes.data, range.size}));
  }
  const auto* path = static_cast<const char*>(bytes.data);
  if (reading == Reading::kMayMap) {
    return kind == RKNN_EXT_BYTES_FD ? map_file(bytes.fd, range) : map_file(path, range);
  }
  ASSIGN_OR_RETURN(AlignedBuffer copy,
                   kind == RKNN_EXT_BYTES_FD ? read_file(bytes.fd, range) : read_file(path, range));
  return SharedBytes(std::move(copy));
}

}  // namespace outcrop
