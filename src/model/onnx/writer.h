// Encodes ONNX's messages.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "model/graph.h"
#include "model/onnx/messages.h"

namespace outcrop::onnx {

// Each call encodes its message at once, and checks nothing.
class Writer {
 public:
  void add_input(const ValueMessage& value);
  void add_output(const ValueMessage& value);
  void add_value_info(const ValueMessage& value);
  void add_initializer(const TensorMessage& tensor);
  void add_constant(const std::string& name, const Tensor& tensor);
  // Its nested attributes must be graphs.
  void add_node(const NodeMessage& node);

  // What was added, as a graph for a node's attribute.
  std::string graph() const;
  std::string model(int64_t opset, const Entries& metadata = {}) const;

 private:
  std::string graph_;
};

ValueMessage describe_value(std::string name, DataType type, const Shape& shape);

}  // namespace outcrop::onnx
