#include "model/rknn/lift_graph.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "model/rknn/lift_layer.h"
#include "model/rknn/lift_normalization.h"
#include "model/rknn/lift_tensor.h"

namespace outcrop::rknn {
namespace {

constexpr std::string_view kTableOperators[] = {
    "Elu",  "HardSigmoid", "HardSwish", "Sigmoid", "Softplus",
    "Tanh", "exHardSwish", "exMish",    "exSwish",
};

// These also come with "Relu" behind their name.
constexpr std::string_view kOperatorsWithRelu[] = {
    "Add", "Sub", "Mul", "Div", "Pow", "Mod", "MatMul", "BatchNormalization", "PRelu",
};

template <size_t kCount>
bool is_among(std::string_view name, const std::string_view (&names)[kCount]) {
  return std::find(std::begin(names), std::end(names), name) != std::end(names);
}

Status read_normalization(const Normalization& rule, const Tensor& tensor, Port& port) {
  const auto is_all = [](const std::vector<float>& values, float neutral) {
    return std::all_of(values.begin(), values.end(), [&](float value) { return value == neutral; });
  };
  if (tensor.shape.size() <= kChannelAxis || tensor.type() == DataType::kBool ||
      (is_all(rule.mean, 0) && is_all(rule.deviation, 1))) {
    return Status::ok();
  }
  // The lists may be longer than the channels. Short ones are not meant for a tensor that is no
  // image.
  const auto channels = static_cast<size_t>(tensor.shape[kChannelAxis]);
  if (!is_image(tensor.shape) && rule.mean.size() < channels) {
    return Status::ok();
  }
  for (size_t channel = 0; channel < channels; ++channel) {
    if (channel >= std::min(rule.mean.size(), rule.deviation.size()) ||
        !std::isfinite(rule.mean[channel]) || !std::isnormal(rule.deviation[channel])) {
      return Status::invalid_model("input '{}' has no usable mean and std for channel {}",
                                   tensor.name, channel);
    }
    port.mean.push_back(rule.mean[channel]);
    port.deviation.push_back(rule.deviation[channel]);
  }
  return Status::ok();
}

class GraphLifter {
 public:
  GraphLifter(const File& file, GraphOrigin& origin)
      : file_(file),
        origin_(origin),
        allowance_(file.allowance),
        npu_(find_npu_registers(file.info.npu_design)),
        ids_(file.tensors.size(), kNoTensor),
        is_written_(file.tensors.size(), false) {}

  Result<Graph> lift() && {
    RETURN_IF_ERROR(lift_inputs());
    for (const FileNode& source : file_.nodes) {
      if (!source.is_port()) {
        origin_.nodes.push_back(source.number);
        graph_.nodes.push_back(lift_node(source));
      }
    }
    RETURN_IF_ERROR(lift_outputs());
    return std::move(graph_);
  }

 private:
  Result<TensorId> add_tensor(int32_t index, Result<Tensor> tensor) {
    RETURN_IF_ERROR(tensor.status());
    ids_[index] = static_cast<TensorId>(graph_.tensors.size());
    graph_.tensors.push_back(std::move(tensor).value());
    origin_.tensors.push_back(index);
    return ids_[index];
  }

  Result<TensorId> define(int32_t index) {
    if (index == 0) {
      return kNoTensor;
    }
    if (is_written_[index] || ids_[index] != kNoTensor) {
      return Status::invalid_model("tensor '{}' is written twice", file_.tensors[index].name);
    }
    is_written_[index] = true;
    return add_tensor(index, lift_activation(file_.tensors[index]));
  }

  // kNoTensor for an optional operand that is left out, and for the NPU's scratch and helpers.
  Result<TensorId> use(int32_t index) {
    const FileTensor& tensor = file_.tensors[index];
    if (ids_[index] != kNoTensor) {
      return ids_[index];
    }
    if (is_written_[index]) {
      return lift_activation(tensor).status();
    }
    if (!tensor.is_constant() || tensor.layout == file::Layout::TiledWeight ||
        element_count(tensor.shape) == 0 || tensor.data.empty()) {
      return kNoTensor;
    }
    return add_tensor(index, lift_constant(tensor));
  }

  Port make_port(TensorId id, const std::map<std::string, std::string>& types) const {
    const Tensor& tensor = graph_.tensors[id];
    const auto named = types.find(tensor.name);
    Port port;
    port.tensor = id;
    port.reported_type =
        data_type_named(named == types.end() ? "" : named->second).value_or(tensor.type());
    return port;
  }

  Status lift_inputs() {
    for (size_t number = 0; number < file_.inputs.size(); ++number) {
      ASSIGN_OR_RETURN(const TensorId id, define(file_.inputs[number]));
      if (id == kNoTensor) {
        return Status::invalid_model("the model is damaged: input {} is no tensor", number);
      }
      Port port = make_port(id, file_.input_types);
      if (number < file_.normalizations.size()) {
        RETURN_IF_ERROR(read_normalization(file_.normalizations[number], graph_.tensors[id], port));
      }
      graph_.inputs.push_back(std::move(port));
    }
    return Status::ok();
  }

  Status lift_outputs() {
    for (const int32_t index : file_.outputs) {
      if (!is_written_[index]) {
        return Status::invalid_model("the model is damaged: no node writes its output '{}'",
                                     file_.tensors[index].name);
      }
      ASSIGN_OR_RETURN(const TensorId id, use(index));
      Port port = make_port(id, file_.output_types);
      // Only a float can stand for another type's values without a scale of its own.
      if (!is_float(port.reported_type)) {
        port.reported_type = graph_.tensors[id].type();
      }
      graph_.outputs.push_back(std::move(port));
    }
    if (graph_.outputs.empty()) {
      return Status::invalid_model("the model is damaged: it has no output");
    }
    return Status::ok();
  }

  Node lift_node(const FileNode& source) {
    for (const Task& task : source.tasks) {
      tables_.follow(task);
    }
    Node node;
    node.op = source.op;
    node.source_op = source.source_op;
    node.name = source.name;
    node.is_for_npu = source.is_for_npu;
    node.attributes = source.attributes;
    node.problem = source.problem;
    // All tensors are noted even after a problem, so that the nodes around it still connect.
    const auto note = [&](const Result<TensorId>& id, std::vector<TensorId>& list) {
      list.push_back(id.is_ok() ? id.value() : kNoTensor);
      node.problem = node.problem.is_ok() ? id.status() : node.problem;
    };
    for (const int32_t index : plain_operands(source)) {
      note(use(index), node.inputs);
    }
    for (const int32_t index : source.outputs) {
      note(define(index), node.outputs);
    }
    while (!node.inputs.empty() && node.inputs.back() == kNoTensor) {
      node.inputs.pop_back();
    }
    if (node.problem.is_ok()) {
      node.problem = lower(source, node);
    }
    return node;
  }

  // A convolution's weights, biases and slopes become part of the node itself.
  static std::vector<int32_t> plain_operands(const FileNode& source) {
    const Result<FusedSteps> steps = parse_fused_steps(source.op);
    if (!is_convolution(source.op) || !steps.is_ok() || source.inputs.empty()) {
      return source.inputs;
    }
    if (steps.value().adds) {
      return {source.inputs.front(), source.inputs.back()};
    }
    return {source.inputs.front()};
  }

  Result<LayerSource> layer_source(const FileNode& source, const Node& node) {
    if (!npu_) {
      return Status::unsupported("the registers of the NPU '{}' are unknown",
                                 file_.info.npu_design);
    }
    const Tensor& input = graph_.tensors[node.inputs[0]];
    const Tensor& output = graph_.tensors[node.outputs[0]];
    return LayerSource{file_, source, *npu_, tables_, input, output, allowance_};
  }

  // Replaces the vendor's fused and register-bound operators with our own.
  Status lower(const FileNode& source, Node& node) {
    constexpr std::string_view kRelu = "Relu";
    const std::string stem = node.op.substr(0, node.op.rfind(kRelu));
    const bool has_relu = ends_with(node.op, kRelu) && is_among(stem, kOperatorsWithRelu);
    if (has_relu) {
      node.op = stem;
    }
    const bool is_table = is_among(node.op, kTableOperators) && !source.tasks.empty();
    const bool is_npu_convolution = is_convolution(node.op) && source.is_for_npu;
    if (is_table || is_npu_convolution || node.op == "BatchNormalization") {
      if (node.inputs.empty() || node.inputs[0] == kNoTensor || node.outputs.empty() ||
          node.outputs[0] == kNoTensor) {
        return Status::invalid_model("it lacks its input or its output");
      }
      RETURN_IF_ERROR(is_table ? Status::ok() : spend_on_channels(node));
      RETURN_IF_ERROR(is_npu_convolution ? lower_convolution(source, node)
                                         : lower_to_function(source, is_table, node));
    }
    if (has_relu) {
      node.function.activation.bounds.low = 0;
    }
    return Status::ok();
  }

  // A function has several numbers for each channel, for which the file need not hold a byte.
  Status spend_on_channels(const Node& node) {
    constexpr int64_t kBytesPerChannel = 32;
    const Shape& shape =
        graph_.tensors[is_convolution(node.op) ? node.outputs[0] : node.inputs[0]].shape;
    return allowance_.spend(shape.size() > kChannelAxis ? shape[kChannelAxis] * kBytesPerChannel
                                                        : 0);
  }

  Status lower_convolution(const FileNode& source, Node& node) {
    ASSIGN_OR_RETURN(const FusedSteps steps, parse_fused_steps(source.op));
    if (steps.adds && node.inputs.size() < 2) {
      return Status::invalid_model("it lacks its addend");
    }
    ASSIGN_OR_RETURN(const LayerSource layer, layer_source(source, node));
    node.op = kConvolutionOp;
    return lift_convolution(layer, steps, node);
  }

  Status lower_to_function(const FileNode& source, bool is_table, Node& node) {
    if (is_table) {
      ASSIGN_OR_RETURN(const LayerSource layer, layer_source(source, node));
      ASSIGN_OR_RETURN(node.function, lift_table_function(layer));
    } else {
      ASSIGN_OR_RETURN(node.function, lift_batch_normalization(graph_, node));
    }
    node.op = kChannelFunctionOp;
    node.inputs.resize(1);
    return Status::ok();
  }

  const File& file_;
  GraphOrigin& origin_;
  limits::Allowance allowance_;
  std::optional<NpuRegisters> npu_;
  Graph graph_;
  LoadedTables tables_;
  // By the file's tensor index.
  std::vector<TensorId> ids_;
  std::vector<bool> is_written_;
};

}  // namespace

Result<Graph> lift_graph(const File& file, GraphOrigin& origin) {
  return GraphLifter(file, origin).lift();
}

}  // namespace outcrop::rknn
