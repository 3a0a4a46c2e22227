#include "core/caller_format.h"

#include <string>

#include "base/bytes.h"

namespace outcrop {
namespace {

DataFormat native_format(const Endpoint& endpoint) {
  return {endpoint.tensor().type(), true, endpoint.native_arrangement()};
}

Result<DataType> input_type(const Endpoint& input, int number) {
  const std::optional<DataType> type = data_type_of_api(number);
  if (!type) {
    return Status::invalid_argument("{} cannot take data of type {}; pass uint8 or float32",
                                    input.describe(), number);
  }
  // Other types would be converted, but here a wrong type is far more likely a forgotten field.
  const Encoding stored = input.tensor().encoding;
  const bool holds_reals =
      is_float(stored.type) || stored.type == DataType::kInt8 || stored != Encoding{stored.type};
  if (!holds_reals && type != stored.type && type != input.port().reported_type) {
    return Status::invalid_argument("{} takes only {}, but `type` says {}", input.describe(),
                                    name_of(stored.type), name_of(*type));
  }
  return *type;
}

// Integers of the tensor's own type are quantised already.
bool is_stored_type(const Endpoint& endpoint, DataType type) {
  return type == endpoint.tensor().type() && !is_float(type);
}

Result<Arrangement> dense_arrangement(const Endpoint& input, int format) {
  if (!is_image(input.shape()) || format == RKNN_TENSOR_NCHW) {
    return Arrangement::nchw(input.image());
  }
  if (format == RKNN_TENSOR_NHWC) {
    return Arrangement::nhwc(input.image());
  }
  return Status::invalid_argument(
      "{} is 4-D, but `fmt` is {}; set RKNN_TENSOR_NHWC, or pass_through for native data",
      input.describe(), format);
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

Result<DataFormat> format_of(const Endpoint& endpoint, const rknn_input& input) {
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
  ASSIGN_OR_RETURN(const DataType type, input_type(endpoint, number_in(input.type)));
  ASSIGN_OR_RETURN(const Arrangement arrangement,
                   dense_arrangement(endpoint, number_in(input.fmt)));
  const DataFormat format = {type, is_stored_type(endpoint, type), arrangement};
  if (input.size < byte_size(endpoint, format)) {
    return Status::invalid_argument("{} has {} bytes, but {} elements of {} need {}; {}",
                                    endpoint.describe(), input.size, endpoint.count(),
                                    name_of(type), byte_size(endpoint, format),
                                    size_advice(endpoint, input.size));
  }
  return format;
}

Result<DataFormat> format_of(const Endpoint& endpoint, const rknn_output& output) {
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

}  // namespace outcrop
