#include "onnx/network.h"

#include <utility>

#include "model/onnx/constants.h"

namespace outcrop::test {

std::string Network::fresh_name(const std::string& stem) {
  return stem + std::to_string(name_count_++);
}

std::string Network::input(const Shape& shape, DataType type) {
  std::string name = fresh_name("input");
  writer.add_input(onnx::describe_value(name, type, shape));
  return name;
}

std::string Network::constant(const Shape& shape, const Reals& values, DataType type) {
  std::string name = fresh_name("constant");
  writer.add_constant(name, onnx::make_constant(type, shape, values));
  return name;
}

std::string Network::integers(const Reals& values) {
  return constant({static_cast<int64_t>(values.size())}, values, DataType::kInt64);
}

std::string Network::weights(const Shape& shape, DataType type) {
  const double largest = is_float(type) ? 1 : INT8_MAX;
  const std::vector<float> values = random_.reals(element_count(shape), -largest, largest);
  return constant(shape, {values.begin(), values.end()}, type);
}

std::string Network::node(const std::string& op, std::vector<std::string> inputs,
                          const Attributes::Map& attributes) {
  onnx::NodeMessage node = {op, "", std::move(inputs), {fresh_name(op)}, {}, {}};
  for (const auto& [name, value] : attributes) {
    node.attributes.set(name, value);
  }
  writer.add_node(node);
  return node.outputs.front();
}

std::string Network::quantized(const std::string& value, double scale, double zero_point,
                               DataType type) {
  const std::string step = constant({}, {scale});
  const std::string zero = constant({}, {zero_point}, type);
  return node("DequantizeLinear", {node("QuantizeLinear", {value, step, zero}), step, zero});
}

void Network::output(const std::string& name, DataType type) {
  writer.add_output({name, onnx_number_of(type), std::nullopt});
}

std::vector<uint8_t> Network::finish() const {
  const std::string bytes = writer.model(opset, metadata);
  return {bytes.begin(), bytes.end()};
}

}  // namespace outcrop::test
