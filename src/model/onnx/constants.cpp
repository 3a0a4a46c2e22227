#include "model/onnx/constants.h"

#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <memory>
#include <utility>

#include "base/arithmetic.h"
#include "base/file.h"
#include "base/text.h"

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

// With every symbolic link followed.
Result<std::string> real_path(const std::string& path) {
  const std::unique_ptr<char, void (*)(void*)> resolved(::realpath(path.c_str(), nullptr),
                                                        std::free);
  if (!resolved) {
    return Status::invalid_model("cannot find '{}': {}; keep it beside the model", path,
                                 errno_text(errno));
  }
  return std::string(resolved.get());
}

Result<std::string> locate(const std::string& location, const std::string& model_path) {
  if (model_path.empty()) {
    return Status::invalid_model(
        "its data is in the file '{}', but the model came from memory; pass rknn_init the model's "
        "path and size 0",
        location);
  }
  const auto outside = [&] {
    return Status::invalid_model(
        "its data is in '{}', which leaves the model's folder; copy that file beside the model",
        location);
  };
  // Before any look at the disk, so that errors tell nothing about other folders.
  if (starts_with(location, "/") || ("/" + location + "/").find("/../") != std::string::npos ||
      location.find('\0') != std::string::npos) {
    return outside();
  }
  const std::string named_folder = model_path.substr(0, model_path.rfind('/') + 1);
  ASSIGN_OR_RETURN(std::string folder, real_path(named_folder + "."));
  folder += ends_with(folder, "/") ? "" : "/";
  ASSIGN_OR_RETURN(std::string path, real_path(folder + location));
  if (!starts_with(path, folder)) {
    return outside();
  }
  return path;
}

Result<AlignedBuffer> read_external(Entries entries, int64_t size, const std::string& model_path) {
  ASSIGN_OR_RETURN(const std::string path, locate(entries["location"], model_path));
  const std::string& text = entries.emplace("offset", "0").first->second;
  int64_t offset = -1;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, offset).ptr != end || offset < 0 ||
      offset > std::numeric_limits<int64_t>::max() - size ||
      entries.emplace("length", std::to_string(size)).first->second != std::to_string(size)) {
    return Status::invalid_model("it needs {} bytes, but names '{}' bytes at the offset '{}'", size,
                                 entries["length"], text);
  }
  return read_file(path, {offset, size});
}

Status fill_from_bytes(Bytes bytes, bool is_float64, Tensor& tensor) {
  const int64_t size = is_float64 ? tensor.count() * kSizeOf<double> : tensor.byte_size();
  if (bytes.size() != size) {
    return Status::invalid_model("it has {} bytes, but {} needs {}", bytes.size(),
                                 to_string(tensor.shape), size);
  }
  if (!is_float64) {
    tensor.data.assign(bytes.data(), bytes.data() + size);
    return Status::ok();
  }
  tensor.data.resize(tensor.byte_size());
  for (int64_t i = 0; i < tensor.count(); ++i) {
    store_element(tensor.type(), tensor.data.data(), i, bytes.element<double>(i));
  }
  return Status::ok();
}

Result<Tensor> read_elements(const TensorMessage& message, const std::string& model_path) {
  ASSIGN_OR_RETURN(const DataType type, element_type(message.element_type));
  RETURN_IF_ERROR(check_shape(message.shape));
  const bool is_float64 = message.element_type == kFloat64;
  const int64_t count = element_count(message.shape);
  if (static_cast<int64_t>(message.reals.size()) == count) {
    return make_constant(type, message.shape, message.reals);
  }
  Tensor tensor = make_constant(type, message.shape, {});
  if (static_cast<int64_t>(message.integers.size()) == count) {
    tensor.data.resize(tensor.byte_size());
    const DataType bits = type == DataType::kFloat16 ? DataType::kUInt16 : type;
    for (int64_t i = 0; i < count; ++i) {
      store_wrapped(bits, tensor.data.data(), i, message.integers[i]);
    }
  } else if (message.external.empty()) {
    const Bytes raw(message.raw.data(), static_cast<int64_t>(message.raw.size()));
    RETURN_IF_ERROR(fill_from_bytes(raw, is_float64, tensor));
  } else {
    const int64_t size = count * (is_float64 ? kSizeOf<double> : size_of(type));
    ASSIGN_OR_RETURN(const AlignedBuffer file, read_external(message.external, size, model_path));
    RETURN_IF_ERROR(fill_from_bytes(file.bytes(), is_float64, tensor));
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
  if (!is_within(shape, kMostElements)) {
    return Status::invalid_model("the shape {} is negative, or too large", to_string(shape));
  }
  return Status::ok();
}

Result<Tensor> read_constant(const TensorMessage& message, const std::string& model_path) {
  Result<Tensor> tensor = read_elements(message, model_path);
  RETURN_IF_ERROR(tensor.status().within(fmt::format("constant '{}'", message.name)));
  return tensor;
}

Tensor make_constant(DataType type, Shape shape, const std::vector<double>& values) {
  Tensor tensor;
  tensor.shape = std::move(shape);
  tensor.encoding.type = type;
  tensor.is_constant = true;
  tensor.data.resize(values.size() * size_of(type));
  for (size_t i = 0; i < values.size(); ++i) {
    store_element(type, tensor.data.data(), static_cast<int64_t>(i), values[i]);
  }
  return tensor;
}

}  // namespace outcrop::onnx
