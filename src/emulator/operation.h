#pragma once

#include <cstddef>
#include <vector>

#include "emulator/planner.h"
#include "model/graph.h"

namespace outcrop::emulator {

enum class Tuning {
  kTuned,
  kReferenceOnly,  // Each operator's plain form, which the tuned one is tested against.
};

// One node, as its operator sees it while planning. The operands and results that the operator's
// row requires exist. Their shapes and all attributes come from a file, and must be checked.
class Operation {
 public:
  Operation(const Graph& graph, const Node& node, Planner& planner, Tuning tuning)
      : graph_(graph), node_(node), planner_(planner), tuning_(tuning) {}

  const Node& node() const { return node_; }
  const Attributes& attributes() const { return node_.attributes; }
  Planner& planner() const { return planner_; }
  bool is_tuned() const { return tuning_ == Tuning::kTuned; }

  bool has_input(size_t number) const {
    return number < node_.inputs.size() && node_.inputs[number] != kNoTensor;
  }
  const Tensor& input(size_t number) const { return graph_.tensors[node_.inputs[number]]; }
  const Tensor& output(size_t number = 0) const { return graph_.tensors[node_.outputs[number]]; }

  // An operand as it is stored: in the layout that it has, or in a given one.
  Value operand(size_t number) const { return planner_.value_of(node_.inputs[number]); }
  Value operand(size_t number, Layout layout) const {
    return planner_.in_layout(operand(number), layout);
  }
  // An operand repeated to the shape of the first result, by numpy's rule.
  Result<Value> broadcast_operand(size_t number, Layout layout) const;
  // An operand as float32.
  Value real_operand(size_t number, Layout layout) const {
    return planner_.in_encoding(operand(number, layout), kRealValues);
  }
  // Room for the first result, as float32.
  Value real_result(Layout layout) const {
    return planner_.temporary(output().shape, kRealValues, layout);
  }
  void define(const Value& value, size_t number = 0) const {
    planner_.define(node_.outputs[number], value);
  }

  // The identity on real values, within the bounds of a fused Relu if the node has one.
  ChannelFunction bounding() const;

  // An operand that must be a constant, or `fallback` if it is left out.
  Result<std::vector<int64_t>> constant_integers(size_t number,
                                                 std::vector<int64_t> fallback = {}) const;
  Result<double> constant_real(size_t number, double fallback) const;

  // Ok if the first result has this shape.
  Status expect_shape(const Shape& shape) const;
  // The error for shapes that do not fit together.
  Status shape_mismatch() const;

 private:
  const Graph& graph_;
  const Node& node_;
  Planner& planner_;
  Tuning tuning_;
};

// An axis as ONNX gives it, where -1 is the last.
Result<size_t> resolve_axis(int64_t axis, const Shape& shape);

}  // namespace outcrop::emulator
