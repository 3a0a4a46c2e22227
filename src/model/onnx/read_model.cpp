#include "model/onnx/read_model.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "model/onnx/constants.h"
#include "model/onnx/fields.h"
#include "model/onnx/lowering.h"
#include "model/onnx/shapes.h"
#include "model/onnx/simplify.h"

namespace outcrop::onnx {
namespace {

constexpr int64_t kNewestOpset = 25;

// The SoC that answers the queries, and the bytes in one block of its channels.
constexpr std::string_view kSoc = "RK3588";
constexpr std::string_view kNpuDesign = "RKNPU v2";
constexpr int64_t kBlockBytes = 16;

// ---- Inputs

bool is_batch_symbol(const std::string& symbol, const GraphMessage& graph) {
  const auto leads = [&](const ValueMessage& input) {
    return input.shape && !input.shape->empty() && input.shape->front().symbol == symbol;
  };
  return starts_with(symbol, "batch") ||
         (!symbol.empty() && symbol != "?" &&
          std::any_of(graph.inputs.begin(), graph.inputs.end(), leads));
}

Result<Shape> fixed_shape(const ValueMessage& input, const GraphMessage& graph) {
  constexpr std::string_view kCure =
      "export the network with fixed shapes, or fix them with 'python -m "
      "onnxruntime.tools.make_dynamic_shape_fixed'";
  if (!input.shape) {
    return Status::unsupported("it has no shape; {}", kCure);
  }
  Shape shape;
  for (const Dimension& dimension : *input.shape) {
    if (dimension.size < 0 && !shape.empty() && !is_batch_symbol(dimension.symbol, graph)) {
      return Status::unsupported(
          "its axis {} has the open size '{}', and only a batch may be open; {}", shape.size(),
          dimension.symbol, kCure);
    }
    shape.push_back(dimension.size < 0 ? 1 : dimension.size);
  }
  return shape;
}

Status add_input(const ValueMessage& input, Result<Shape> chosen, GraphBuilder& builder) {
  ASSIGN_OR_RETURN(const DataType type, element_type(input.element_type));
  ASSIGN_OR_RETURN(const Shape shape, std::move(chosen));
  RETURN_IF_ERROR(check_shape(shape));
  if (element_count(shape) == 0) {
    return Status::unsupported("it has no elements, which the API cannot show");
  }
  for (size_t axis = 0; input.shape && axis < std::min(shape.size(), input.shape->size()); ++axis) {
    builder.bind((*input.shape)[axis].symbol, shape[axis]);
  }
  builder.add_input(input.name, shape, type);
  return Status::ok();
}

Status add_inputs(const GraphMessage& graph, const std::vector<Shape>& shapes,
                  GraphBuilder& builder) {
  // Old files list their weights among the inputs.
  std::set<std::string_view> weights;
  for (const TensorMessage& initializer : graph.initializers) {
    weights.insert(initializer.name);
  }
  size_t count = 0;
  for (const ValueMessage& input : graph.inputs) {
    if (weights.count(input.name) == 0) {
      Result<Shape> shape = count < shapes.size() ? shapes[count] : fixed_shape(input, graph);
      RETURN_IF_ERROR(add_input(input, std::move(shape), builder)
                          .within(fmt::format("input '{}'", input.name)));
      ++count;
    }
  }
  if (!shapes.empty() && shapes.size() != count) {
    return Status::invalid_argument("the model has {} inputs, but {} shapes were given", count,
                                    shapes.size());
  }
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
  constexpr int64_t kLargestBatch = 4096;
  ModelInfo info;
  info.format = ModelFormat::kOnnx;
  info.container_version = model.ir_version;
  info.toolkit = model.producer;
  info.soc = kSoc;
  info.npu_design = kNpuDesign;
  info.source_framework = fmt::format("ONNX opset {}", model.opset);
  for (const Tensor& tensor : graph.tensors) {
    info.weight_size += static_cast<int64_t>(tensor.data.size());
  }
  if (const auto entry = model.metadata.find(kCustomStringKey); entry != model.metadata.end()) {
    info.custom_string = entry->second;
  }
  if (const auto entry = model.metadata.find(kBatchSizeKey); entry != model.metadata.end()) {
    const std::string& text = entry->second;
    info.batch_size = 0;
    std::from_chars(text.data(), text.data() + text.size(), info.batch_size);
    if (info.batch_size < 1 || info.batch_size > kLargestBatch) {
      return Status::invalid_model("the metadata '{}' is '{}', not a number from 1 to {}",
                                   kBatchSizeKey, text, kLargestBatch);
    }
  }
  return info;
}

// As the vendor's compiler lays out an input or output: pictures with padded rows, other images in
// blocks of channels, and the rest as it is.
NativeForm native_form(const Tensor& tensor, bool is_input) {
  if (!is_image(tensor.shape) || size_of(tensor.type()) > size_of(DataType::kFloat32)) {
    return {tensor.shape, false, tensor.byte_size()};
  }
  const int64_t element_size = size_of(tensor.type());
  const int64_t lanes = kBlockBytes / element_size;
  const int64_t samples = tensor.shape[kBatchAxis];
  const int64_t channels = tensor.shape[kChannelAxis];
  const int64_t rows = tensor.shape[kRowAxis];
  const int64_t columns = tensor.shape[kColumnAxis];
  if (is_input && (channels == 1 || channels == 3 || channels == 4)) {
    return {{samples, 1, rows, columns, channels},
            false,
            samples * rows * round_up(columns, lanes) * channels * element_size};
  }
  const int64_t blocks = divide_up(channels, lanes);
  return {{samples, blocks, rows, columns, lanes},
          false,
          samples * blocks * padded_surface(rows * columns) * kBlockBytes};
}

Result<Graph> build_graph(const ModelMessage& model, const std::string& path,
                          const std::vector<Shape>& input_shapes) {
  GraphBuilder builder(model.opset, path);
  RETURN_IF_ERROR(add_inputs(model.graph, input_shapes, builder));
  RETURN_IF_ERROR(builder.add_body(model.graph));
  for (const ValueMessage& output : model.graph.outputs) {
    RETURN_IF_ERROR(builder.add_output(output.name));
  }
  Graph graph = std::move(builder).finish();
  fold_quantization(graph);
  remove_unused(graph);
  for (const Port& port : graph.outputs) {
    graph.tensors[port.tensor].native = native_form(graph.tensors[port.tensor], false);
  }
  for (Port& port : graph.inputs) {
    graph.tensors[port.tensor].native = native_form(graph.tensors[port.tensor], true);
    RETURN_IF_ERROR(read_normalization(model.metadata, graph.tensors[port.tensor], port));
  }
  return graph;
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
  ASSIGN_OR_RETURN(Graph graph, build_graph(model, contents.path, input_shapes));
  ASSIGN_OR_RETURN(ModelInfo info, describe_model(model, graph));
  FileBytes weights = contents;
  return ModelFile{std::move(contents), std::move(weights), std::move(info), std::move(graph)};
}

std::set<std::string_view> known_operators() {
  std::set<std::string_view> names;
  for (const std::vector<std::string_view>& list : {operators_with_rules(), lowered_operators()}) {
    names.insert(list.begin(), list.end());
  }
  return names;
}

}  // namespace outcrop::onnx
