#include "rknn/export/exporter.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "model/onnx/constants.h"

namespace outcrop::tool {
namespace {

// The first that dequantises int16, which the weights of a layer may need.
constexpr int64_t kOpset = 21;

bool is_quantized(const Tensor& tensor) {
  return !is_float(tensor.type()) && is_float(Exporter::type_of(tensor));
}

}  // namespace

Attributes one_attribute(const std::string& name, Attributes::Value value) {
  Attributes attributes;
  attributes.set(name, std::move(value));
  return attributes;
}

// Inputs and outputs get their names first, so that they keep them.
Exporter::Exporter(const Graph& graph) : graph_(graph) {
  for (const Port& port : graph.inputs) {
    input_names_.push_back(reserve(graph.tensors[port.tensor].name));
  }
  for (const Port& port : graph.outputs) {
    output_names_.emplace(port.tensor, reserve(graph.tensors[port.tensor].name));
  }
  for (size_t number = 0; number < graph.inputs.size(); ++number) {
    const TensorId id = graph.inputs[number].tensor;
    const Tensor& tensor = graph.tensors[id];
    const Name& name = input_names_[number];
    writer_.add_input(onnx::describe_value(name, type_of(tensor), tensor.shape));
    begin(name);
    values_[id] = is_quantized(tensor) ? add_quantizer_pair(name, tensor.encoding) : name;
  }
}

DataType Exporter::type_of(const Tensor& tensor) {
  const bool holds_integers = is_plain_integer(tensor.encoding) && tensor.type() != DataType::kInt8;
  return holds_integers ? tensor.type() : DataType::kFloat32;
}

// ONNX's names are unique, not empty, and UTF-8.
Name Exporter::reserve(const std::string& wish) {
  const std::string stem = wish.empty() ? "tensor" : printable(wish);
  Name name = stem;
  for (int number = 2; !taken_.insert(name).second; ++number) {
    name = fmt::format("{}_{}", stem, number);
  }
  return name;
}

void Exporter::flush() {
  for (const onnx::NodeMessage& node : pending_) {
    writer_.add_node(node);
  }
  pending_.clear();
  settled_.clear();
}

void Exporter::begin(const std::string& stem) {
  flush();
  stem_ = stem;
}

Name Exporter::value_of(TensorId id) {
  if (id == kNoTensor) {
    return {};
  }
  if (values_.count(id) == 0) {
    const Tensor& tensor = graph_.tensors[id];
    if (tensor.type() == DataType::kInt8) {
      values_[id] = add_dequantizer(add_constant(tensor), tensor.encoding);
    } else if (tensor.type() == type_of(tensor)) {
      values_[id] = add_constant(tensor);
    } else {
      values_[id] = constant(DataType::kFloat32, tensor.shape, tensor.real_values());
    }
    settled_.insert(values_[id]);
  }
  return values_[id];
}

void Exporter::rename(const Name& value, const Name& name) {
  const auto writes_it = [&](const onnx::NodeMessage& node) {
    return std::count(node.outputs.begin(), node.outputs.end(), value) > 0;
  };
  if (settled_.count(value) > 0 || std::none_of(pending_.begin(), pending_.end(), writes_it)) {
    apply("Identity", {value});
    pending_.back().outputs = {name};
    return;
  }
  for (onnx::NodeMessage& node : pending_) {
    std::replace(node.inputs.begin(), node.inputs.end(), value, name);
    std::replace(node.outputs.begin(), node.outputs.end(), value, name);
  }
}

// As with ONNX Runtime's quantiser, a tensor's own name is in front of its QuantizeLinear, unless
// it is an output.
void Exporter::define(TensorId id, const Name& value) {
  const Tensor& tensor = graph_.tensors[id];
  const auto output = output_names_.find(id);
  Name result = value;
  if (output == output_names_.end()) {
    result = reserve(tensor.name);
    rename(value, result);
  }
  if (is_quantized(tensor)) {
    result = add_quantizer_pair(result, tensor.encoding);
  }
  if (output != output_names_.end()) {
    rename(result, output->second);
    result = output->second;
  }
  values_[id] = result;
  settled_.insert(result);
}

Name Exporter::add_dequantizer(const Name& stored, Encoding encoding) {
  const Name zero_point = constant(encoding.type, {}, {static_cast<double>(encoding.zero_point)});
  return apply("DequantizeLinear", {stored, real(encoding.scale), zero_point});
}

Name Exporter::add_quantizer_pair(const Name& reals, Encoding encoding) {
  const Name zero_point = constant(encoding.type, {}, {static_cast<double>(encoding.zero_point)});
  return add_dequantizer(apply("QuantizeLinear", {reals, real(encoding.scale), zero_point}),
                         encoding);
}

Name Exporter::add_constant(const Tensor& tensor) {
  std::string key = fmt::format("{}{}", name_of(tensor.type()), to_string(tensor.shape));
  key.append(tensor.data.begin(), tensor.data.end());
  Name& name = constants_[std::move(key)];
  if (name.empty()) {
    name = reserve(fmt::format("constant_{}", constants_.size()));
    writer_.add_constant(name, tensor);
  }
  return name;
}

Name Exporter::constant(DataType type, const Shape& shape, const std::vector<double>& values) {
  return add_constant(onnx::make_constant(type, shape, values));
}

Name Exporter::integers(const std::vector<int64_t>& values) {
  return constant(DataType::kInt64, {static_cast<int64_t>(values.size())},
                  {values.begin(), values.end()});
}

Names Exporter::apply_many(const std::string& op, Names inputs, Attributes attributes,
                           size_t results) {
  Names outputs;
  while (outputs.size() < results) {
    outputs.push_back(reserve(fmt::format("{}/{}", stem_, op)));
  }
  pending_.push_back({op, outputs.front(), std::move(inputs), outputs, std::move(attributes), {}});
  return outputs;
}

Name Exporter::apply(const std::string& op, Names inputs, Attributes attributes) {
  return apply_many(op, std::move(inputs), std::move(attributes), 1).front();
}

Name Exporter::reshaped(const Name& value, const Shape& shape) {
  return apply("Reshape", {value, integers(shape)});
}

Name Exporter::cast(const Name& value, DataType from, DataType to) {
  if (from == to) {
    return value;
  }
  return apply("Cast", {value}, one_attribute("to", Attributes::Integers{onnx_number_of(to)}));
}

Name Exporter::bounded(const Name& value, Bounds bounds) {
  const bool has_low = !std::isinf(bounds.low);
  if (!std::isinf(bounds.high)) {
    return apply("Clip", {value, has_low ? real(bounds.low) : "", real(bounds.high)});
  }
  if (bounds.low == 0) {
    return apply("Relu", {value});
  }
  return has_low ? apply("Clip", {value, real(bounds.low)}) : value;
}

std::string Exporter::finish(const onnx::Entries& metadata) && {
  flush();
  for (const Port& port : graph_.outputs) {
    const Tensor& tensor = graph_.tensors[port.tensor];
    writer_.add_output(onnx::describe_value(values_[port.tensor], type_of(tensor), tensor.shape));
  }
  return writer_.model(kOpset, metadata);
}

}  // namespace outcrop::tool
