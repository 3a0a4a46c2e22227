#include "model/onnx/read_model.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "base/environment.h"
#include "base/limits.h"
#include "base/text.h"
#include "model/demands.h"
#include "model/onnx/constants.h"
#include "model/onnx/fields.h"
#include "model/onnx/lowering.h"
#include "model/onnx/shapes.h"
#include "model/onnx/simplify.h"

namespace outcrop::onnx {
namespace {

constexpr int64_t kNewestOpset = 25;

// ---- Inputs

bool is_batch_symbol(const std::string& symbol, const GraphMessage& graph) {
  const auto leads = [&](const ValueMessage& input) {
    return input.shape && !input.shape->empty() && input.shape->front().symbol == symbol;
  };
  return starts_with(symbol, "batch") ||
         (!symbol.empty() && symbol != "?" &&
          std::any_of(graph.inputs.begin(), graph.inputs.end(), leads));
}

// An output that the file says too little about has one number, as far as queries tell.
Result<DeclaredPort> declare(const ValueMessage& value, bool is_input) {
  const Result<DataType> type = element_type(value.element_type);
  if (!is_input) {
    const bool has_shape = value.shape && value.shape->size() <= kMaxRank;
    return DeclaredPort{value.name, type.is_ok() ? type.value() : DataType::kFloat32,
                        has_shape ? *value.shape : std::vector<Dimension>(1)};
  }
  RETURN_IF_ERROR(type.status());
  if (!value.shape) {
    return Status::unsupported("it has no shape; export the network with one");
  }
  return DeclaredPort{value.name, type.value(), *value.shape};
}

Result<DeclaredPorts> declare_ports(const GraphMessage& graph) {
  // Old files list their weights among the inputs.
  std::set<std::string_view> weights;
  for (const TensorMessage& initializer : graph.initializers) {
    weights.insert(initializer.name);
  }
  DeclaredPorts ports;
  for (const ValueMessage& input : graph.inputs) {
    if (weights.count(input.name) == 0) {
      Result<DeclaredPort> port = declare(input, true);
      RETURN_IF_ERROR(port.status().within(fmt::format("input '{}'", input.name)));
      ports.inputs.push_back(std::move(port).value());
    }
  }
  RETURN_IF_ERROR(check_counts(0, 0, ports.inputs.size(), 0));
  for (const ValueMessage& output : graph.outputs) {
    ASSIGN_OR_RETURN(ports.outputs.emplace_back(), declare(output, false));
  }
  return ports;
}

// With a batch of 1. Empty if another axis is free.
std::optional<InputShapes> default_shapes(const DeclaredPorts& ports, const GraphMessage& graph) {
  InputShapes shapes;
  for (const DeclaredPort& input : ports.inputs) {
    Shape& shape = shapes.emplace_back();
    for (const auto& [size, symbol] : input.dimensions) {
      if (size < 0 && !shape.empty() && !is_batch_symbol(symbol, graph)) {
        return std::nullopt;
      }
      shape.push_back(size < 0 ? 1 : size);
    }
  }
  return shapes;
}

Status add_input(const DeclaredPort& input, const Shape& shape, GraphBuilder& builder) {
  RETURN_IF_ERROR(check_shape(shape));
  if (element_count(shape) == 0) {
    return Status::unsupported("it has no elements, which the API cannot show");
  }
  for (size_t axis = 0; axis < std::min(shape.size(), input.dimensions.size()); ++axis) {
    builder.bind(input.dimensions[axis].symbol, shape[axis]);
  }
  builder.add_input(input.name, shape, input.type);
  return Status::ok();
}

// ---- Metadata

// A list such as "[123.7, 116.3, 103.5]", as one number for each channel. Empty if there is none.
Result<std::vector<float>> channel_values(const Entries& metadata, std::string_view key,
                                          const Tensor& input) {
  auto entry = metadata.find(fmt::format("{}.{}", key, input.name));
  if (entry == metadata.end() && is_image(input.shape)) {
    entry = metadata.find(key);
  }
  std::vector<float> values;
  if (entry == metadata.end()) {
    return values;
  }
  const auto channels =
      static_cast<size_t>(input.shape.size() > kChannelAxis ? input.shape[kChannelAxis] : 0);
  for (const std::string_view word : split(entry->second, " ,[]()")) {
    const char* end = word.data() + word.size();
    float value = NAN;
    const bool is_whole_word = std::from_chars(word.data(), end, value).ptr == end;
    values.push_back(is_whole_word ? value : NAN);
  }
  if (values.size() == 1) {
    values.assign(channels, float{values[0]});
  }
  const auto is_usable = [&](float value) {
    return key == kMeanKey ? std::isfinite(value) : std::isnormal(value);
  };
  if (channels == 0 || values.size() != channels ||
      !std::all_of(values.begin(), values.end(), is_usable)) {
    return Status::invalid_model(
        "the metadata '{}' is '{}', but input '{}' needs one number or {}; correct or remove it",
        entry->first, entry->second, input.name, channels);
  }
  return values;
}

Status read_normalization(const Entries& metadata, const Tensor& input, Port& port) {
  if (!is_float(input.type())) {
    return Status::ok();
  }
  ASSIGN_OR_RETURN(port.mean, channel_values(metadata, kMeanKey, input));
  ASSIGN_OR_RETURN(port.deviation, channel_values(metadata, kDeviationKey, input));
  const size_t channels = std::max(port.mean.size(), port.deviation.size());
  port.mean.resize(channels, 0);
  port.deviation.resize(channels, 1);
  return Status::ok();
}

Result<ModelInfo> describe_model(const ModelMessage& model, const Graph& graph) {
  ModelInfo info = describe_foreign_model(ModelFormat::kOnnx);
  info.container_version = model.ir_version;
  info.toolkit = model.producer;
  info.source_framework = fmt::format("ONNX opset {}", model.opset);
  for (const Tensor& tensor : graph.tensors) {
    info.weight_size += static_cast<int64_t>(tensor.data.size());
  }
  if (const auto entry = model.metadata.find(kCustomStringKey); entry != model.metadata.end()) {
    info.custom_string = entry->second;
  }
  if (const auto entry = model.metadata.find(kBatchSizeKey); entry != model.metadata.end()) {
    const std::string& text = entry->second;
    info.batch_size = parse_integer(text).value_or(0);
    if (info.batch_size < 1 || info.batch_size > limits::kLargestBatch) {
      return Status::invalid_model("the metadata '{}' is '{}', not a number from 1 to {}",
                                   kBatchSizeKey, text, limits::kLargestBatch);
    }
  }
  return info;
}

Result<Graph> build_graph(const ModelMessage& model, const FileBytes& file,
                          const DeclaredPorts& ports, const InputShapes& shapes) {
  if (shapes.size() != ports.inputs.size()) {
    return ports.check(shapes);
  }
  GraphBuilder builder(model.opset, file);
  for (size_t index = 0; index < shapes.size(); ++index) {
    const DeclaredPort& input = ports.inputs[index];
    RETURN_IF_ERROR(
        add_input(input, shapes[index], builder).within(fmt::format("input '{}'", input.name)));
  }
  RETURN_IF_ERROR(builder.add_body(model.graph));
  for (const ValueMessage& output : model.graph.outputs) {
    RETURN_IF_ERROR(builder.add_output(output.name));
  }
  Graph graph = std::move(builder).finish();
  fold_quantization(graph);
  if (model.metadata.count(kQuantizedPortsKey) > 0) {
    quantize_ports(graph);
  }
  remove_unused(graph);
  add_native_forms(graph);
  return graph;
}

// Its weights are checked and read now, while their files are at hand.
Result<Graph> build_waiting_graph(const ModelMessage& model, const FileBytes& file,
                                  const DeclaredPorts& ports) {
  GraphBuilder builder(model.opset, file);
  for (const TensorMessage& initializer : model.graph.initializers) {
    RETURN_IF_ERROR(builder.read_constant(initializer).status());
  }
  Result<Graph> graph = ports.as_graph({});
  return graph.is_ok() ? std::move(graph) : Status::invalid_model("{}", graph.status().message());
}

}  // namespace

bool is_model(Bytes bytes) {
  // The key of the IR version as a varint, and a version of one byte.
  constexpr uint8_t kFirstKey = model_field::kIrVersion << 3;
  constexpr uint8_t kLargestVersion = 64;
  return bytes.size() > 2 && bytes.read<uint8_t>(0) == kFirstKey && bytes.read<uint8_t>(1) > 0 &&
         bytes.read<uint8_t>(1) <= kLargestVersion;
}

Result<ModelFile> read_model(FileBytes contents, const std::vector<Shape>& input_shapes) {
  ASSIGN_OR_RETURN(const ModelMessage model, parse_model(contents.bytes.text()));
  if (model.graph.outputs.empty() || model.opset < 1) {
    return Status::invalid_model(
        "the ONNX model is damaged or truncated: it names no output, or no opset; copy it again");
  }
  if (model.opset > kNewestOpset) {
    return Status::unsupported("the model has opset {}; export it with {} or an older one",
                               model.opset, kNewestOpset);
  }
  if (!contents.external) {
    contents.external = std::make_shared<ExternalData>(ExternalData::beside(contents.path));
  }
  ASSIGN_OR_RETURN(DeclaredPorts ports, declare_ports(model.graph));
  const std::optional<InputShapes> shapes =
      input_shapes.empty() ? default_shapes(ports, model.graph) : input_shapes;
  ASSIGN_OR_RETURN(Graph graph, shapes ? build_graph(model, contents, ports, *shapes)
                                       : build_waiting_graph(model, contents, ports));
  ASSIGN_OR_RETURN(ModelInfo info, describe_model(model, graph));
  info.declared = std::move(ports);
  info.awaits_shapes = !shapes;
  FileBytes weights = contents;
  ModelFile file = {std::move(contents), std::move(weights), std::move(info), std::move(graph)};
  RETURN_IF_ERROR(check_demands(file));
  for (size_t number = 0; shapes && number < file.graph.inputs.size(); ++number) {
    Port& port = file.graph.inputs[number];
    RETURN_IF_ERROR(read_normalization(model.metadata, file.graph.tensors[port.tensor], port));
  }
  return file;
}

std::set<std::string_view> known_operators() {
  std::set<std::string_view> names;
  for (const std::vector<std::string_view>& list : {operators_with_rules(), lowered_operators()}) {
    names.insert(list.begin(), list.end());
  }
  return names;
}

}  // namespace outcrop::onnx
