#include "base/data_type.h"

#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

#include "base/bytes.h"
#include "base/half.h"

namespace outcrop {
namespace {

template <typename T>
double load_as(const uint8_t* address) {
  if constexpr (std::is_same_v<T, Half>) {
    return to_float(load_unaligned<Half>(address));
  } else if constexpr (std::is_same_v<T, bool>) {
    return *address != 0 ? 1 : 0;
  } else {
    return static_cast<double>(load_unaligned<T>(address));
  }
}

template <typename T>
T narrowed(double value) {
  if constexpr (std::is_same_v<T, Half>) {
    return to_half(static_cast<float>(value));
  } else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, bool>) {
    return static_cast<T>(value);
  } else {
    using Limits = std::numeric_limits<T>;
    if (value >= static_cast<double>(Limits::max())) {
      return Limits::max();
    }
    // NaN goes to the minimum, as in the kernels.
    return value > static_cast<double>(Limits::min()) ? static_cast<T>(std::nearbyint(value))
                                                      : Limits::min();
  }
}

template <typename T>
void store_as(uint8_t* address, double value) {
  const T element = narrowed<T>(value);
  std::memcpy(address, &element, sizeof(T));
}

struct TypeInfo {
  std::string_view name;
  int onnx_type;
  int64_t size;
  double (*load)(const uint8_t*);
  void (*store)(uint8_t*, double);
};

template <typename T>
constexpr TypeInfo describe(std::string_view name, int onnx_type) {
  return {name, onnx_type, sizeof(T), load_as<T>, store_as<T>};
}

// In the order of DataType.
constexpr TypeInfo kTypes[] = {
    describe<float>("float32", 1), describe<Half>("float16", 10),
    describe<int8_t>("int8", 3),   describe<uint8_t>("uint8", 2),
    describe<int16_t>("int16", 5), describe<uint16_t>("uint16", 4),
    describe<int32_t>("int32", 6), describe<uint32_t>("uint32", 12),
    describe<int64_t>("int64", 7), describe<bool>("bool", 9),
};

const TypeInfo& info(DataType type) { return kTypes[static_cast<size_t>(type)]; }

template <typename Predicate>
std::optional<DataType> find_type(Predicate matches) {
  for (size_t number = 0; number < std::size(kTypes); ++number) {
    if (matches(kTypes[number])) {
      return static_cast<DataType>(number);
    }
  }
  return std::nullopt;
}

}  // namespace

int64_t size_of(DataType type) { return info(type).size; }

std::string_view name_of(DataType type) { return info(type).name; }

std::optional<DataType> data_type_named(std::string_view name) {
  return find_type([&](const TypeInfo& type) { return type.name == name; });
}

std::optional<DataType> data_type_of_onnx(int onnx_type) {
  return find_type([&](const TypeInfo& type) { return type.onnx_type == onnx_type; });
}

std::optional<DataType> data_type_of_api(int tensor_type) {
  if (tensor_type < 0 || tensor_type >= static_cast<int>(std::size(kTypes))) {
    return std::nullopt;
  }
  return static_cast<DataType>(tensor_type);
}

int onnx_number_of(DataType type) { return info(type).onnx_type; }

double load_element(DataType type, const void* array, int64_t index) {
  return info(type).load(static_cast<const uint8_t*>(array) + index * size_of(type));
}

int64_t load_integer(DataType type, const void* array, int64_t index) {
  if (type == DataType::kInt64) {
    return load_unaligned<int64_t>(static_cast<const uint8_t*>(array) + index * size_of(type));
  }
  return narrowed<int64_t>(load_element(type, array, index));
}

void store_element(DataType type, void* array, int64_t index, double value) {
  info(type).store(static_cast<uint8_t*>(array) + index * size_of(type), value);
}

void store_wrapped(DataType type, void* array, int64_t index, int64_t value) {
  if (is_float(type) || type == DataType::kBool) {
    store_element(type, array, index, static_cast<double>(value));
  } else {
    std::memcpy(static_cast<uint8_t*>(array) + index * size_of(type), &value, size_of(type));
  }
}

void store_cast(DataType type, void* array, int64_t index, double value) {
  if (is_float(type) || type == DataType::kBool) {
    store_element(type, array, index, value);
  } else {
    store_wrapped(type, array, index, narrowed<int64_t>(std::trunc(value)));
  }
}

}  // namespace outcrop
