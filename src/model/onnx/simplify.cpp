#include "model/onnx/simplify.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "model/onnx/site.h"

namespace outcrop::onnx {
namespace {

struct Quantization {
  float scale;
  int64_t zero_point;
};

// That of a sound QuantizeLinear or DequantizeLinear, if it is one constant for the whole tensor.
std::optional<Quantization> quantization_of(const Site& site) {
  enum Operand : size_t { kValues, kScale, kZeroPoint };
  if (!site.node.problem.is_ok() || !site.has(kValues)) {
    return std::nullopt;
  }
  const Result<std::vector<double>> scale = site.reals(kScale);
  const Result<std::vector<int64_t>> zero_point = site.sizes(kZeroPoint, {0});
  if (!scale.is_ok() || scale.value().size() != 1 || !zero_point.is_ok() ||
      zero_point.value().size() != 1) {
    return std::nullopt;
  }
  const Quantization found = {static_cast<float>(scale.value()[0]), zero_point.value()[0]};
  return std::isnormal(found.scale) ? std::optional(found) : std::nullopt;
}

// The int8 encoding that a QuantizeLinear or DequantizeLinear of `quantized` stands for, if there
// is one. uint8 is int8 with another zero point.
std::optional<Encoding> encoding_of(const Site& site, const Tensor& quantized) {
  const std::optional<Quantization> given = quantization_of(site);
  if (!given || site.attributes().flag("block_size") ||
      (quantized.type() != DataType::kInt8 && quantized.type() != DataType::kUInt8)) {
    return std::nullopt;
  }
  const int64_t zero = given->zero_point + (quantized.type() == DataType::kUInt8 ? INT8_MIN : 0);
  const Encoding encoding = {DataType::kInt8, given->scale, static_cast<int32_t>(zero)};
  // With a scale of 1 it would pass for a tensor of integers.
  const bool is_usable =
      encoding.scale > 0 && zero >= INT8_MIN && zero <= INT8_MAX && !is_plain_integer(encoding);
  return is_usable ? std::optional(encoding) : std::nullopt;
}

bool can_hold(DataType type, int64_t zero_point) {
  int64_t stored = 0;
  store_element(type, &stored, 0, static_cast<double>(zero_point));
  return !is_float(type) && type != DataType::kBool && load_integer(type, &stored, 0) == zero_point;
}

class QuantizationFolder {
 public:
  explicit QuantizationFolder(Graph& graph)
      : graph_(graph),
        readers_(graph.tensors.size()),
        writers_(graph.tensors.size(), nullptr),
        is_output_(graph.tensors.size(), false) {
    for (Node& node : graph.nodes) {
      for (const TensorId id : node.inputs) {
        if (id != kNoTensor) {
          readers_[id].push_back(&node);
        }
      }
      for (const TensorId id : node.outputs) {
        if (id != kNoTensor) {
          writers_[id] = &node;
        }
      }
    }
    for (const Port& port : graph.outputs) {
      is_output_[port.tensor] = true;
    }
  }

  void fold(Node& quantizer) {
    const TensorId quantized = quantizer.outputs[0];
    const std::optional<Encoding> encoding = encoding_in(quantizer, quantized);
    const std::vector<Node*> dequantizers = readers_[quantized];
    const auto undoes = [&](const Node* node) {
      return is(*node, "DequantizeLinear") && node->inputs[0] == quantized &&
             encoding_in(*node, quantized) == encoding;
    };
    if (!encoding || is_output_[quantized] ||
        !std::all_of(dequantizers.begin(), dequantizers.end(), undoes)) {
      return;
    }
    graph_.tensors[quantized].encoding = *encoding;
    make_conversion(quantizer);
    write_directly(quantizer.inputs[0], quantizer);
    for (Node* dequantizer : dequantizers) {
      make_conversion(*dequantizer);
      read_directly(*dequantizer, quantized);
    }
  }

  // The input of a DequantizeLinear, or the output of a QuantizeLinear, takes over its scale.
  void quantize_port(TensorId port, bool is_input) {
    Node* only_reader = readers_[port].size() == 1 ? readers_[port].front() : nullptr;
    Node* node = is_input ? only_reader : writers_[port];
    if (node == nullptr || !is(*node, is_input ? "DequantizeLinear" : "QuantizeLinear")) {
      return;
    }
    const std::optional<Quantization> given = quantization_of({graph_, *node});
    Encoding& encoding = graph_.tensors[port].encoding;
    if (!given || !can_hold(encoding.type, given->zero_point)) {
      return;
    }
    encoding.scale = given->scale;
    encoding.zero_point = static_cast<int32_t>(given->zero_point);
    if (is_plain_integer(encoding)) {
      return;
    }
    make_conversion(*node);
    for (Node* reader : readers_[port]) {
      if (is(*reader, "DequantizeLinear")) {
        make_conversion(*reader);
      }
    }
    if (encoding.type == DataType::kInt8 && is_input) {
      read_directly(*node, port);
    } else if (encoding.type == DataType::kInt8) {
      const std::string name = graph_.tensors[port].name;
      write_directly(node->inputs[0], *node);
      graph_.tensors[port].name = name;
    }
  }

  static bool is(const Node& node, std::string_view op) {
    return node.op == op && node.outputs.size() == 1 && node.outputs[0] != kNoTensor;
  }

 private:
  std::optional<Encoding> encoding_in(const Node& node, TensorId quantized) const {
    return encoding_of({graph_, node}, graph_.tensors[quantized]);
  }

  static void make_conversion(Node& node) {
    node.op = "Identity";
    node.inputs.resize(1);
    node.attributes = {};
  }

  void read_directly(const Node& dequantizer, TensorId quantized) {
    for (Node* reader : readers_[dequantizer.outputs[0]]) {
      std::replace(reader->inputs.begin(), reader->inputs.end(), dequantizer.outputs[0], quantized);
      readers_[quantized].push_back(reader);
    }
  }

  // If only the quantizer reads `reals`, their writer takes over its result, and their name.
  void write_directly(TensorId reals, Node& quantizer) {
    Node* writer = writers_[reals];
    if (writer == nullptr || readers_[reals].size() > 1 || is_output_[reals] ||
        !writer->problem.is_ok() || !is_float(graph_.tensors[reals].type())) {
      return;
    }
    const TensorId quantized = std::exchange(quantizer.outputs[0], kNoTensor);
    std::replace(writer->outputs.begin(), writer->outputs.end(), reals, quantized);
    graph_.tensors[quantized].name = std::exchange(graph_.tensors[reals].name, "");
  }

  Graph& graph_;
  // By TensorId.
  std::vector<std::vector<Node*>> readers_;
  std::vector<Node*> writers_;
  std::vector<bool> is_output_;
};

}  // namespace

void remove_unused(Graph& graph) {
  std::vector<bool> is_used(graph.tensors.size(), false);
  for (const Port& port : graph.outputs) {
    is_used[port.tensor] = true;
  }
  std::vector<Node> kept;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (std::none_of(node->outputs.begin(), node->outputs.end(),
                     [&](TensorId id) { return id != kNoTensor && is_used[id]; })) {
      continue;
    }
    for (const TensorId id : node->inputs) {
      if (id != kNoTensor) {
        is_used[id] = true;
      }
    }
    kept.push_back(std::move(*node));
  }
  std::reverse(kept.begin(), kept.end());
  graph.nodes = std::move(kept);
  for (size_t id = 0; id < graph.tensors.size(); ++id) {
    if (!is_used[id] && graph.tensors[id].is_constant) {
      graph.tensors[id] = {};
    }
  }
}

void quantize_ports(Graph& graph) {
  QuantizationFolder folder(graph);
  for (const Port& port : graph.inputs) {
    folder.quantize_port(port.tensor, true);
  }
  for (const Port& port : graph.outputs) {
    folder.quantize_port(port.tensor, false);
  }
}

void fold_quantization(Graph& graph) {
  QuantizationFolder folder(graph);
  for (Node& node : graph.nodes) {
    if (QuantizationFolder::is(node, "QuantizeLinear")) {
      folder.fold(node);
    }
  }
}

}  // namespace outcrop::onnx
