#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "model/graph.h"
#include "model/onnx/writer.h"

namespace outcrop::tool {

// The name of a tensor in the ONNX file. An empty one stands for an operand that is left out.
using Name = std::string;
using Names = std::vector<Name>;

// Builds the ONNX form of a graph, one node after another.
//
// Operators work on float32 reals and on plain integers. A tensor that the graph quantises passes a
// QuantizeLinear and a DequantizeLinear on its way from one to the next.
class Exporter {
 public:
  explicit Exporter(const Graph& graph);

  const Graph& graph() const { return graph_; }
  // The type that operators see a tensor in.
  static DataType type_of(const Tensor& tensor);

  // What is added from now on is named after `stem`.
  void begin(const std::string& stem);

  Name value_of(TensorId id);
  // From now on `id` is this, which has its shape and its type_of(). That renames the value.
  void define(TensorId id, const Name& value);

  Name constant(DataType type, const Shape& shape, const std::vector<double>& values);
  Name real(double value) { return constant(DataType::kFloat32, {}, {value}); }
  Name integers(const std::vector<int64_t>& values);

  Names apply_many(const std::string& op, Names inputs, Attributes attributes, size_t results);
  Name apply(const std::string& op, Names inputs, Attributes attributes = {});
  Name reshaped(const Name& value, const Shape& shape);
  Name cast(const Name& value, DataType from, DataType to);
  Name bounded(const Name& value, Bounds bounds);

  const Name& input_name(size_t number) const { return input_names_[number]; }
  std::string finish(const onnx::Entries& metadata) &&;

 private:
  Name reserve(const std::string& wish);
  Name add_constant(const Tensor& tensor);
  void rename(const Name& value, const Name& name);
  Name add_dequantizer(const Name& stored, Encoding encoding);
  Name add_quantizer_pair(const Name& reals, Encoding encoding);
  void flush();

  const Graph& graph_;
  onnx::Writer writer_;
  std::string stem_;
  std::vector<onnx::NodeMessage> pending_;  // Since begin(). Their results can still be renamed.
  std::set<Name> taken_;
  std::set<Name> settled_;  // The values of tensors.
  Names input_names_;
  std::map<TensorId, Name> output_names_;
  std::map<TensorId, Name> values_;
  std::map<std::string, Name> constants_;  // By their type, shape and bytes.
};

Attributes one_attribute(const std::string& name, Attributes::Value value);

}  // namespace outcrop::tool
