#pragma once

#include <cstddef>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "gpu/planner.h"
#include "model/graph.h"

namespace outcrop::gpu {

// One node that has passed check_form(), as its operator sees it. Its shapes and attributes come
// from a file, and must still be checked against each other.
class Operation {
 public:
  Operation(const Node& node, Planner& planner) : node_(node), planner_(planner) {}

  const Node& node() const { return node_; }
  const Attributes& attributes() const { return node_.attributes; }
  Planner& planner() const { return planner_; }
  // Those of a Relu that the vendor's compiler fused.
  Bounds bounds() const { return node_.function.activation.bounds; }

  bool has_input(size_t number) const {
    return number < node_.inputs.size() && node_.inputs[number] != kNoTensor;
  }
  const Tensor& input(size_t number) const {
    return planner_.graph().tensors[node_.inputs[number]];
  }
  const Tensor& output(size_t number = 0) const {
    return planner_.graph().tensors[node_.outputs[number]];
  }

  Value operand(size_t number) const { return planner_.value_of(node_.inputs[number]); }
  // Repeated to the shape of the result, by numpy's rule.
  Result<Value> broadcast_operand(size_t number) const;

  // A constant operand, or `fallback` if it is left out.
  std::vector<int64_t> integers(size_t number, std::vector<int64_t> fallback = {}) const;
  Result<double> real(size_t number, double fallback) const;

  Value room_for_result(const AxisOrder& order) const {
    return planner_.room_for(node_.outputs[0], order);
  }
  // Ok if the value has the result's shape.
  Status define(const Value& value, size_t number = 0) const;

  // The place of a text attribute among `choices`, whose first is the default.
  Result<int> choice(std::string_view name, std::initializer_list<std::string_view> choices) const;

  // The error for shapes that do not fit together.
  Status shape_mismatch() const;

 private:
  const Node& node_;
  Planner& planner_;
};

}  // namespace outcrop::gpu
