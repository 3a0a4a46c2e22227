#include "core/caller_format.h"

#include <string>

#include "base/bytes.h"

namespace outcrop {
namespace {

DataFormat native_format(const Endpoint& endpoint) {
  return {endpoint.tensor().type(), true, endpoint.native_arrangement()};
}

// What the vendor's manual lists for this input.
bool is_documented(const Endpoint& input, DataType type) {
  const DataType stored = input.tensor().type();
  if (!input.soc().has_general_flow()) {
    return type == DataType::kUInt8 || (type == stored && !is_image(input.shape()));
  }
  return type == stored || type == input.port().reported_type || type == DataType::kUInt8 ||
         is_float(type);
}

Result<DataType> input_type(const Endpoint& input, int number, Checker& checker) {
  const std::optional<DataType> type = data_type_of_api(number);
  if (!type) {
    return Status::invalid_argument("{} cannot take data of type {}; pass uint8 or float32",
                                    input.describe(), number);
  }
  // Other types would be converted, but here a wrong type is far more likely a forgotten field.
  const DataType stored = input.tensor().type();
  if (input.holds_integers() && type != stored && type != input.port().reported_type) {
    return Status::invalid_argument("{} takes only {}, but `type` says {}", input.describe(),
                                    name_of(stored), name_of(*type));
  }
  if (!is_documented(input, *type)) {
    RETURN_IF_ERROR(checker.found(
        Fault::kInputType, "the vendor's runtime for {} does not convert {} for '{}'; pass uint8",
        input.soc().name, name_of(*type), input.tensor().name));
  }
  return *type;
}

// Integers of the tensor's own type are quantised already.
bool is_stored_type(const Endpoint& endpoint, DataType type) {
  return type == endpoint.tensor().type() && !is_float(type);
}

// `rows` and `columns` are what an NHWC buffer has room for.
Result<Arrangement> input_arrangement(const Endpoint& input, int format, int64_t rows,
                                      int64_t columns, Checker& checker) {
  if (!is_image(input.shape())) {
    return Arrangement::nchw(input.image());
  }
  if (format == RKNN_TENSOR_NHWC) {
    return Arrangement::nhwc(rows, columns, input.image()[kChannelAxis]);
  }
  if (format != RKNN_TENSOR_NCHW) {
    return Status::invalid_argument(
        "{} is 4-D, but `fmt` is {}; set RKNN_TENSOR_NHWC, or pass_through for native data",
        input.describe(), format);
  }
  if (input.native_format() != RKNN_TENSOR_NCHW) {
    RETURN_IF_ERROR(checker.found(
        Fault::kNchwInput, "the vendor's runtime does not convert NCHW data for '{}'; pass NHWC",
        input.tensor().name));
  }
  return Arrangement::nchw(input.image());
}

Result<DataFormat> bound_input_format(const Endpoint& input, const rknn_tensor_attr& attr,
                                      Checker& checker) {
  const Shape& image = input.image();
  DataFormat format = native_format(input);
  const int64_t native_columns = format.arrangement.w_stride();
  const bool is_nhwc = attr.pass_through != 0
                           ? input.native_format() == RKNN_TENSOR_NHWC
                           : is_image(input.shape()) && number_in(attr.fmt) == RKNN_TENSOR_NHWC;
  // h_stride matters only between samples, and the struct of 1.2.0 ends in front of it.
  const int64_t given_rows = is_nhwc && image[kBatchAxis] > 1 ? attr.h_stride : 0;
  const int64_t given_columns = attr.pass_through != 0 ? native_columns : attr.w_stride;
  const int64_t rows = given_rows == 0 ? image[kRowAxis] : given_rows;
  const int64_t columns = !is_nhwc || given_columns == 0 ? image[kColumnAxis] : given_columns;
  // Real, so that it cannot overflow. No rknn_tensor_mem has more than UINT32_MAX bytes.
  const double elements = static_cast<double>(rows) * static_cast<double>(columns) *
                          static_cast<double>(image[kBatchAxis] * image[kChannelAxis]);
  if (rows < image[kRowAxis] || columns < image[kColumnAxis] || elements > UINT32_MAX) {
    return Status::invalid_argument("{} is {}x{}, which w_stride {} and h_stride {} do not fit",
                                    input.describe(), image[kColumnAxis], image[kRowAxis], columns,
                                    rows);
  }
  if (is_nhwc && columns != native_columns) {
    RETURN_IF_ERROR(checker.found(
        Fault::kChangedStride,
        "the vendor's runtime ignores a changed w_stride for '{}'; keep rows {} pixels apart",
        input.tensor().name, native_columns));
  }
  if (attr.pass_through == 0) {
    ASSIGN_OR_RETURN(format.type, input_type(input, number_in(attr.type), checker));
    format.is_stored = is_stored_type(input, format.type);
  }
  if (is_nhwc || attr.pass_through == 0) {
    const int order = is_nhwc ? RKNN_TENSOR_NHWC : number_in(attr.fmt);
    ASSIGN_OR_RETURN(format.arrangement, input_arrangement(input, order, rows, columns, checker));
  }
  return format;
}

Result<DataFormat> bound_output_format(const Endpoint& output, const rknn_tensor_attr& attr) {
  const DataType stored = output.tensor().type();
  const std::optional<DataType> asked = data_type_of_api(number_in(attr.type));
  const bool has_float32 = output.soc().has_general_flow();
  const bool is_offered = asked == stored || asked == DataType::kFloat16 ||
                          (asked == DataType::kFloat32 && has_float32);
  if (!asked || !is_offered) {
    return Status::invalid_argument("on {}, {} cannot be written as type {}; keep {}{}",
                                    output.soc().name, output.describe(), number_in(attr.type),
                                    name_of(stored), has_float32 ? ", or take float32" : "");
  }
  const DataType type = *asked;
  const Shape& image = output.image();
  DataFormat format = {type, is_stored_type(output, type), Arrangement::nchw(image)};
  const int order = is_image(output.shape()) ? number_in(attr.fmt) : RKNN_TENSOR_UNDEFINED;
  if (order == RKNN_TENSOR_NHWC) {
    const int64_t channels =
        type == DataType::kFloat32 ? image[kChannelAxis] : output.nhwc_output_channels();
    format.arrangement = Arrangement::nhwc(image[kRowAxis], image[kColumnAxis], channels);
  } else if (order == output.native_format()) {
    format.arrangement = output.native_arrangement();
  } else if (order != RKNN_TENSOR_NCHW && order != RKNN_TENSOR_UNDEFINED) {
    return Status::invalid_argument("{} has no layout {}; take `fmt` from a query",
                                    output.describe(), order);
  }
  return format;
}

// The commonest cause of a wrong size is a zeroed struct, which says float32.
std::string size_advice(const Endpoint& input, int64_t size) {
  for (const DataType type : {DataType::kUInt8, DataType::kFloat16, DataType::kFloat32}) {
    if (input.count() * size_of(type) == size) {
      return fmt::format("if the data is {}, set `type` to that", name_of(type));
    }
  }
  return "take the dims from RKNN_QUERY_INPUT_ATTR";
}

}  // namespace

int64_t byte_size(const Endpoint& endpoint, const DataFormat& format) {
  return format.arrangement.count(endpoint.image()) * size_of(format.type);
}

Result<DataFormat> format_of(const Endpoint& endpoint, const rknn_input& input, Checker& checker) {
  if (input.buf == nullptr) {
    return Status::invalid_argument("`buf` of {} is NULL", endpoint.describe());
  }
  if (input.pass_through != 0) {
    const DataFormat format = native_format(endpoint);
    if (input.size < byte_size(endpoint, format)) {
      return Status::invalid_argument(
          "{} has {} bytes, but with pass_through its native form needs {}; see "
          "RKNN_QUERY_NATIVE_INPUT_ATTR",
          endpoint.describe(), input.size, byte_size(endpoint, format));
    }
    return format;
  }
  ASSIGN_OR_RETURN(const DataType type, input_type(endpoint, number_in(input.type), checker));
  ASSIGN_OR_RETURN(const Arrangement arrangement,
                   input_arrangement(endpoint, number_in(input.fmt), endpoint.image()[kRowAxis],
                                     endpoint.image()[kColumnAxis], checker));
  const DataFormat format = {type, is_stored_type(endpoint, type), arrangement};
  if (input.size < byte_size(endpoint, format)) {
    return Status::invalid_argument("{} has {} bytes, but {} elements of {} need {}; {}",
                                    endpoint.describe(), input.size, endpoint.count(),
                                    name_of(type), byte_size(endpoint, format),
                                    size_advice(endpoint, input.size));
  }
  return format;
}

Result<DataFormat> format_of(const Endpoint& endpoint, const rknn_output& output,
                             Checker& /*checker*/) {
  const DataType type = output.want_float != 0 ? DataType::kFloat32 : endpoint.port().reported_type;
  const DataFormat format = {type, is_stored_type(endpoint, type),
                             Arrangement::nchw(endpoint.image())};
  if (output.is_prealloc != 0 && output.buf == nullptr) {
    return Status::invalid_argument("{} has is_prealloc set, but `buf` is NULL",
                                    endpoint.describe());
  }
  if (output.is_prealloc != 0 && output.size < byte_size(endpoint, format)) {
    return Status::invalid_argument(
        "the buffer for {} has {} bytes, but {} elements of {} need {}; enlarge it and `size`",
        endpoint.describe(), output.size, endpoint.count(), name_of(type),
        byte_size(endpoint, format));
  }
  return format;
}

Result<DataFormat> format_of(const Endpoint& endpoint, const rknn_tensor_attr& attr,
                             Checker& checker) {
  Result<DataFormat> format = endpoint.is_input() ? bound_input_format(endpoint, attr, checker)
                                                  : bound_output_format(endpoint, attr);
  if (!format.is_ok()) {
    // In this flow the vendor's code for a wrong type or layout is the general one.
    return Status::error(RKNN_ERR_FAIL, "{}", format.status().message());
  }
  return format;
}

}  // namespace outcrop
