#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/limits.h"
#include "model/model_file.h"
#include "model/onnx/messages.h"

namespace outcrop::onnx {

// Ok unless graphs lie too deep in each other.
Status check_depth(int depth);

// What stands in for a rule of shapes in an If or a Loop.
struct ControlNode {
  std::vector<std::shared_ptr<const Graph>> bodies;
  std::vector<Tensor> results;
};

// Turns ONNX's nodes into the graph's, one after another: it infers each result's shape, and folds
// what is constant. A node that it cannot do that for is marked, not fatal.
class GraphBuilder {
 public:
  // Borrows `file`.
  GraphBuilder(int64_t opset, const FileBytes& file);

  // A builder for a graph inside this one. Both count towards the same limits.
  GraphBuilder for_body() const;

  int64_t opset() const { return opset_; }

  // Gives a size to the dimensions that the file declares with this symbol.
  void bind(const std::string& symbol, int64_t size);
  // Null if nothing has that name yet, and for the empty name of an operand that is left out.
  const Tensor* find(const std::string& name) const;

  void add_input(const std::string& name, Shape shape, DataType type);
  void add_input_like(const std::string& name, const Tensor& tensor);
  void add_constant(const std::string& name, Tensor tensor);
  // As the free function, within the model's limits.
  Result<Tensor> read_constant(const TensorMessage& message);
  // The initialisers and nodes of the model's graph, or of a branch inside it.
  Status add_body(const GraphMessage& body);
  // A node that is in the form of the newest opset. `source_op` is what the file called it.
  Status add_node(const NodeMessage& message, const std::string& source_op,
                  Status problem = Status::ok(), ControlNode control = {});
  Status add_output(const std::string& name, bool needs_own_tensor = false);

  Graph finish() && { return std::move(graph_); }

 private:
  // What all graphs of a model have taken so far.
  struct Tally {
    size_t nodes = 0;
    size_t tensors = 0;
    int64_t external_size = 0;
    // What is over this one is not folded, and what is over the other is an error.
    limits::Allowance folding;
    limits::Allowance copying;
  };

  TensorId define(const std::string& name, Tensor tensor);
  Tensor declared(const std::string& name) const;
  Result<Tensor> infer(const Node& node, size_t number);
  void add_results(const std::vector<std::string>& names, Node& node);

  int64_t opset_;
  const FileBytes& file_;
  Graph graph_;
  std::map<std::string, TensorId> ids_;
  std::map<std::string, ValueMessage> declarations_;
  std::shared_ptr<std::map<std::string, int64_t>> symbols_;
  std::shared_ptr<Tally> tally_;
  int depth_ = 0;
};

}  // namespace outcrop::onnx
