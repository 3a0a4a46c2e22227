#include "support/model_writer.h"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "model/model_file.h"
#include "model/rknn/task.h"
#include "rknn_generated.h"
#include "support/convolution_compiler.h"

namespace outcrop::test {
namespace {

using flatbuffers::FlatBufferBuilder;
using flatbuffers::Offset;

constexpr int64_t kAtomBytes = 16;

template <typename T>
void append(std::vector<uint8_t>& bytes, const T& value) {
  const auto* first = reinterpret_cast<const uint8_t*>(&value);
  bytes.insert(bytes.end(), first, first + sizeof(value));
}

WrittenTensor raw_tensor(std::string name, file::TensorKind kind, std::vector<uint8_t> data) {
  WrittenTensor tensor;
  tensor.name = std::move(name);
  tensor.kind = static_cast<int>(kind);
  tensor.data = std::move(data);
  return tensor;
}

void add_task_list(const std::vector<WrittenNode>& nodes, std::vector<WrittenTensor>& tensors) {
  std::vector<uint8_t> words;
  std::vector<uint8_t> records;
  for (uint32_t node = 0; node < nodes.size(); ++node) {
    for (const WrittenTask& task : nodes[node].tasks) {
      TaskRecord record{};
      record.node = node;
      record.enable_mask = task.enable_mask;
      record.word_count = static_cast<uint32_t>(task.writes.size());
      record.byte_position = words.size();
      append(records, record);
      for (const auto& [address, value] : task.writes) {
        append(words, rknn::register_word({address, value}));
      }
    }
  }
  tensors.push_back(raw_tensor("regcmd", file::TensorKind::Registers, words));
  tensors.push_back(raw_tensor("task", file::TensorKind::Tasks, records));
}

Offset<file::Tensor> write_tensor(FlatBufferBuilder& builder, const WrittenTensor& tensor,
                                  uint32_t blob) {
  const std::vector<int32_t> shape(tensor.shape.begin(), tensor.shape.end());
  const std::vector<int32_t> native(tensor.native_shape.begin(), tensor.native_shape.end());
  const std::vector<float> scale = {tensor.encoding.scale};
  const std::vector<int32_t> zero_point = {tensor.encoding.zero_point};
  const bool is_quantized = !is_float(tensor.encoding.type);
  return file::CreateTensorDirect(
      builder, static_cast<file::ElementType>(tensor.element_type),
      static_cast<file::Layout>(tensor.layout), static_cast<file::TensorKind>(tensor.kind), &native,
      &shape, tensor.name.c_str(), nullptr, nullptr, nullptr, nullptr,
      is_quantized ? &scale : nullptr, is_quantized ? &zero_point : nullptr,
      static_cast<uint32_t>(tensor.size), 0, 0, nullptr, nullptr, nullptr, blob);
}

Offset<file::Node> write_node(FlatBufferBuilder& builder, const WrittenNode& node) {
  nlohmann::json document = nlohmann::json::object();
  for (const auto& member : node.attributes.items()) {
    document[member.key()]["value"] = member.value();
  }
  const std::vector<uint8_t> attributes = nlohmann::json::to_bson(document);
  return file::CreateNodeDirect(builder, node.op.c_str(), node.name.c_str(),
                                node.is_for_npu ? file::Target::Npu : file::Target::Cpu,
                                &node.inputs, &node.outputs, nullptr, file::Options::NONE, 0,
                                &attributes);
}

std::vector<uint8_t> in_container(const FlatBufferBuilder& builder) {
  constexpr uint64_t kVersion = 6;
  constexpr size_t kHeaderSize = 64;
  const std::string description = "{}";
  std::vector<uint8_t> bytes = {'R', 'K', 'N', 'N', 0, 0, 0, 0};
  append(bytes, kVersion);
  append(bytes, uint64_t{builder.GetSize()});
  bytes.resize(kHeaderSize);
  bytes.insert(bytes.end(), builder.GetBufferPointer(),
               builder.GetBufferPointer() + builder.GetSize());
  append(bytes, uint64_t{description.size()});
  bytes.insert(bytes.end(), description.begin(), description.end());
  return bytes;
}

}  // namespace

Encoding int8_range(double low, double high) {
  low = std::min(low, 0.0);
  const double scale = (std::max(high, 0.0) - low) / UINT8_MAX;
  return {DataType::kInt8, static_cast<float>(scale),
          static_cast<int32_t>(std::lround(INT8_MIN - low / scale))};
}

int ModelWriter::add(WrittenTensor tensor) {
  tensor.name = "tensor" + std::to_string(tensors.size());
  tensors.push_back(std::move(tensor));
  return static_cast<int>(tensors.size()) - 1;
}

int ModelWriter::activation(const TensorSpec& spec, int kind) {
  const int64_t element_size = size_of(spec.encoding.type);
  WrittenTensor tensor;
  tensor.kind = kind;
  tensor.element_type = onnx_number_of(spec.encoding.type);
  tensor.shape = tensor.native_shape = spec.shape;
  tensor.encoding = spec.encoding;
  tensor.size = round_up(element_count(spec.shape) * element_size, kAtomBytes);
  if (is_image(spec.shape)) {
    const int64_t atom = kAtomBytes / element_size;
    const auto [samples, channels, rows, columns] =
        std::tie(spec.shape[0], spec.shape[1], spec.shape[2], spec.shape[3]);
    const bool is_picture = kind == static_cast<int>(file::TensorKind::Input) &&
                            (channels == 1 || channels == 3 || channels == 4);
    const int64_t block = is_picture ? channels : atom;
    const int64_t pixels =
        is_picture ? rows * round_up(columns, atom) : padded_surface(rows * columns);
    tensor.layout = static_cast<int>(file::Layout::Nc1hwc2);
    tensor.native_shape = {samples, divide_up(channels, block), rows, columns, block};
    tensor.size = samples * round_up(channels, block) * pixels * element_size;
  }
  return add(std::move(tensor));
}

int ModelWriter::input(const TensorSpec& spec, std::vector<float> mean, std::vector<float> std) {
  inputs_.push_back(activation(spec, static_cast<int>(file::TensorKind::Input)));
  means_.push_back(std::move(mean));
  deviations_.push_back(std::move(std));
  return inputs_.back();
}

int ModelWriter::constant(const TensorSpec& spec, const std::vector<double>& stored) {
  WrittenTensor tensor;
  tensor.kind = static_cast<int>(file::TensorKind::Constant);
  tensor.element_type = onnx_number_of(spec.encoding.type);
  tensor.shape = tensor.native_shape = spec.shape;
  tensor.encoding = spec.encoding;
  tensor.data.resize(stored.size() * size_of(spec.encoding.type));
  for (size_t i = 0; i < stored.size(); ++i) {
    store_element(spec.encoding.type, tensor.data.data(), static_cast<int64_t>(i), stored[i]);
  }
  tensor.size = static_cast<int64_t>(tensor.data.size());
  return add(std::move(tensor));
}

int ModelWriter::integers(const std::vector<double>& values) {
  return constant({{static_cast<int64_t>(values.size())}, {DataType::kInt64}}, values);
}

int ModelWriter::node(const std::string& op, std::vector<int32_t> inputs,
                      const std::vector<TensorSpec>& results, nlohmann::json attributes) {
  WrittenNode node;
  node.op = op;
  node.name = op + ':' + std::to_string(nodes.size());
  node.inputs = std::move(inputs);
  node.attributes = std::move(attributes);
  for (const TensorSpec& result : results) {
    node.outputs.push_back(activation(result, static_cast<int>(file::TensorKind::Internal)));
  }
  nodes.push_back(std::move(node));
  return nodes.back().outputs.front();
}

int ModelWriter::convolution(int input, const ConvolutionSpec& spec, const TensorSpec& result) {
  CompiledConvolution compiled =
      compile_convolution(spec, {tensors[input].shape, tensors[input].encoding}, result);
  std::vector<int32_t> operands = {input, add(compiled.weights), add(compiled.biases)};
  if (spec.addend != 0) {
    operands.push_back(spec.addend);
  }
  const auto& [rows, columns] = spec.window;
  const int tensor = node(spec.op, operands, {result},
                          {{"strides", {rows.stride, columns.stride}},
                           {"dilations", {rows.dilation, columns.dilation}},
                           {"pads", {rows.pad, columns.pad, rows.pad, columns.pad}}});
  nodes.back().tasks = std::move(compiled.tasks);
  return tensor;
}

void ModelWriter::output(int tensor) {
  tensors[tensor].kind = static_cast<int>(file::TensorKind::Output);
  outputs_.push_back(tensor);
}

std::vector<uint8_t> ModelWriter::finish() const {
  std::vector<WrittenTensor> all_tensors = tensors;
  add_task_list(nodes, all_tensors);

  FlatBufferBuilder builder;
  std::vector<Offset<file::Blob>> blobs;
  std::vector<Offset<file::Tensor>> tensor_tables;
  for (const WrittenTensor& tensor : all_tensors) {
    tensor_tables.push_back(write_tensor(builder, tensor, static_cast<uint32_t>(blobs.size())));
    blobs.push_back(file::CreateBlobDirect(builder, &tensor.data));
  }
  std::vector<Offset<file::Node>> node_tables(nodes.size());
  std::transform(nodes.begin(), nodes.end(), node_tables.begin(),
                 [&](const WrittenNode& node) { return write_node(builder, node); });
  std::vector<Offset<file::Normalization>> normalizations(inputs_.size());
  for (size_t i = 0; i < inputs_.size(); ++i) {
    normalizations[i] = file::CreateNormalizationDirect(builder, &means_[i], &deviations_[i]);
  }
  const std::vector<Offset<file::Graph>> graphs = {file::CreateGraphDirect(
      builder, &tensor_tables, &node_tables, &inputs_, &outputs_, &normalizations)};
  const auto model = file::CreateModelDirect(
      builder, 0, npu_design.c_str(), &graphs, nullptr, nullptr, 0,
      std::string(kEmulatorOnlyToolkit).c_str(), soc.c_str(), "", custom_string.c_str(), nullptr,
      nullptr, std::to_string(batch_size).c_str(), "static_shape", nullptr, nullptr, 0, &blobs);
  file::FinishModelBuffer(builder, model);
  return in_container(builder);
}

}  // namespace outcrop::test
