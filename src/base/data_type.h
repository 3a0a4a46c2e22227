// The types of tensor elements, and how stored elements stand for real values.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "rknn_api.h"

namespace outcrop {

// The numbers are those of rknn_tensor_type.
enum class DataType {
  kFloat32 = RKNN_TENSOR_FLOAT32,
  kFloat16 = RKNN_TENSOR_FLOAT16,
  kInt8 = RKNN_TENSOR_INT8,
  kUInt8 = RKNN_TENSOR_UINT8,
  kInt16 = RKNN_TENSOR_INT16,
  kUInt16 = RKNN_TENSOR_UINT16,
  kInt32 = RKNN_TENSOR_INT32,
  kUInt32 = RKNN_TENSOR_UINT32,
  kInt64 = RKNN_TENSOR_INT64,
  kBool = RKNN_TENSOR_BOOL,
};

int64_t size_of(DataType type);

// numpy's name, such as "float16".
std::string_view name_of(DataType type);

inline bool is_float(DataType type) {
  return type == DataType::kFloat32 || type == DataType::kFloat16;
}

std::optional<DataType> data_type_named(std::string_view name);
std::optional<DataType> data_type_of_onnx(int onnx_type);
std::optional<DataType> data_type_of_api(int tensor_type);
int onnx_number_of(DataType type);

// real = (stored - zero_point) * scale
struct Encoding {
  DataType type = DataType::kFloat32;
  float scale = 1.0F;
  int32_t zero_point = 0;

  bool operator==(const Encoding& other) const {
    return type == other.type && scale == other.scale && zero_point == other.zero_point;
  }
  bool operator!=(const Encoding& other) const { return !(*this == other); }
};

inline constexpr Encoding kRealValues = {};

// Indices, counts and truth values, as opposed to quantised reals. In a .rknn file an int8 tensor
// is quantised even if its scale is 1.
inline bool is_plain_integer(Encoding encoding) {
  return !is_float(encoding.type) && encoding == Encoding{encoding.type};
}

// Element `index` of an array of any alignment. Exact, but for int64 values beyond 2^53.
double load_element(DataType type, const void* array, int64_t index);

// Exact for every integer type.
int64_t load_integer(DataType type, const void* array, int64_t index);

// Integers round to nearest, ties to even, and saturate.
void store_element(DataType type, void* array, int64_t index, double value);

// As a cast in C: an integer type keeps the low bits.
void store_wrapped(DataType type, void* array, int64_t index, int64_t value);

// As ONNX's Cast: towards 0, and then like store_wrapped().
void store_cast(DataType type, void* array, int64_t index, double value);

}  // namespace outcrop
