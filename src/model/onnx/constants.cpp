#include "model/onnx/constants.h"

#include <charconv>
#include <limits>
#include <utility>

#include "base/arithmetic.h"
#include "base/limits.h"

namespace outcrop::onnx {
namespace {

constexpr int64_t kFloat64 = 11;

constexpr std::pair<int64_t, std::string_view> kForeignTypes[] = {
    {0, "that is no tensor's"},
    {8, "string"},
    {13, "uint64"},
    {14, "complex64"},
    {15, "complex128"},
    {16, "bfloat16"},
    {17, "float8"},
    {18, "float8"},
    {19, "float8"},
    {20, "float8"},
    {21, "uint4"},
    {22, "int4"},
};

Result<SharedBytes> read_external(Entries entries, int64_t size, ExternalData* external) {
  const std::string& text = entries.emplace("offset", "0").first->second;
  int64_t offset = -1;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, offset).ptr != end || offset < 0 ||
      offset > std::numeric_limits<int64_t>::max() - size ||
      entries.emplace("length", std::to_string(size)).first->second != std::to_string(size)) {
    return Status::invalid_model("it needs {} bytes, but names '{}' bytes at the offset '{}'", size,
                                 entries["length"], text);
  }
  ExternalData none(ExternalData::beside(""));
  return (external == nullptr ? none : *external).find(entries["location"], {offset, size});
}

// Without a copy, if they lie in the file.
SharedBytes share_raw(std::string_view raw, const FileBytes& file) {
  const Bytes bytes = Bytes::of(raw);
  const uintptr_t offset =
      reinterpret_cast<uintptr_t>(bytes.data()) - reinterpret_cast<uintptr_t>(file.bytes.data());
  return file.bytes.holds(offset, bytes.size()) ? SharedBytes(bytes, file.owner)
                                                : SharedBytes(AlignedBuffer::copy_of(bytes));
}

Status fill_from_bytes(const SharedBytes& source, bool is_float64, Tensor& tensor) {
  const Bytes bytes = source.bytes();
  const int64_t size = is_float64 ? tensor.count() * kSizeOf<double> : tensor.byte_size();
  if (bytes.size() != size) {
    return Status::invalid_model("it has {} bytes, but {} needs {}", bytes.size(),
                                 to_string(tensor.shape), size);
  }
  if (!is_float64) {
    tensor.data = source;
    return Status::ok();
  }
  std::vector<uint8_t> data(tensor.byte_size());
  for (int64_t i = 0; i < tensor.count(); ++i) {
    store_element(tensor.type(), data.data(), i, bytes.element<double>(i));
  }
  tensor.data = std::move(data);
  return Status::ok();
}

Result<Tensor> read_elements(const TensorMessage& message, const FileBytes& file) {
  ASSIGN_OR_RETURN(const DataType type, element_type(message.element_type));
  RETURN_IF_ERROR(check_shape(message.shape));
  const bool is_float64 = message.element_type == kFloat64;
  const int64_t count = element_count(message.shape);
  if (static_cast<int64_t>(message.reals.size()) == count) {
    return make_constant(type, message.shape, message.reals);
  }
  Tensor tensor = make_constant(type, message.shape, {});
  if (static_cast<int64_t>(message.integers.size()) == count) {
    std::vector<uint8_t> data(tensor.byte_size());
    const DataType bits = type == DataType::kFloat16 ? DataType::kUInt16 : type;
    for (int64_t i = 0; i < count; ++i) {
      store_wrapped(bits, data.data(), i, message.integers[i]);
    }
    tensor.data = std::move(data);
  } else if (message.external.empty()) {
    RETURN_IF_ERROR(fill_from_bytes(share_raw(message.raw, file), is_float64, tensor));
  } else {
    const int64_t size = count * (is_float64 ? kSizeOf<double> : size_of(type));
    ASSIGN_OR_RETURN(const SharedBytes piece,
                     read_external(message.external, size, file.external.get()));
    RETURN_IF_ERROR(fill_from_bytes(piece, is_float64, tensor));
  }
  return tensor;
}

}  // namespace

Result<DataType> element_type(int64_t onnx_type) {
  if (onnx_type == kFloat64) {
    return DataType::kFloat32;
  }
  if (const auto type = data_type_of_onnx(static_cast<int>(onnx_type))) {
    return *type;
  }
  std::string name = std::to_string(onnx_type);
  for (const auto& [number, known_name] : kForeignTypes) {
    name = number == onnx_type ? known_name : name;
  }
  return Status::unsupported("the type {} is not implemented; export the network with float32",
                             name);
}

Status check_shape(const Shape& shape) {
  if (shape.size() > kMaxRank) {
    return Status::invalid_model("a shape has {} axes, and the API allows {}", shape.size(),
                                 kMaxRank);
  }
  if (!is_within(shape, limits::kMostElements)) {
    return Status::invalid_model("the shape {} is negative, or too large", to_string(shape));
  }
  return Status::ok();
}

Result<Tensor> read_constant(const TensorMessage& message, const FileBytes& file) {
  Result<Tensor> tensor = read_elements(message, file);
  RETURN_IF_ERROR(tensor.status().within(fmt::format("constant '{}'", message.name)));
  return tensor;
}

Tensor make_constant(DataType type, Shape shape, const std::vector<double>& values) {
  Tensor tensor;
  tensor.shape = std::move(shape);
  tensor.encoding.type = type;
  tensor.is_constant = true;
  std::vector<uint8_t> data(values.size() * size_of(type));
  for (size_t i = 0; i < values.size(); ++i) {
    store_element(type, data.data(), static_cast<int64_t>(i), values[i]);
  }
  tensor.data = std::move(data);
  return tensor;
}

}  // namespace outcrop::onnx
