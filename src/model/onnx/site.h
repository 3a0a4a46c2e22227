#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "model/graph.h"

namespace outcrop::onnx {

// One result of a node, as the rules for shapes and for folding see it. The operands that the
// rule's row requires exist, and all have known shapes.
struct Site {
  const Graph& graph;
  const Node& node;
  size_t result = 0;

  const Attributes& attributes() const { return node.attributes; }
  size_t operand_count() const { return node.inputs.size(); }
  bool has(size_t number) const {
    return number < operand_count() && node.inputs[number] != kNoTensor;
  }
  const Tensor& operand(size_t number) const { return graph.tensors[node.inputs[number]]; }
  const Shape& shape(size_t number = 0) const { return operand(number).shape; }

  // An operand's elements, or `fallback` if it is left out or empty. If it is no constant the error
  // is `unsupported`, and the shape that the file declares may stand in for the rule's.
  Result<std::vector<double>> reals(size_t number, std::vector<double> fallback = {}) const;
  Result<std::vector<int64_t>> integers(size_t number, std::vector<int64_t> fallback = {}) const;
  // Integers that are small enough for any product of two.
  Result<std::vector<int64_t>> sizes(size_t number, std::vector<int64_t> fallback = {}) const;

  // The attribute "axis", in the first operand.
  Result<size_t> axis(int64_t fallback) const {
    return resolve_axis(attributes().integer("axis", fallback), shape());
  }
  // For a Slice, what it takes from each axis.
  Result<std::vector<SliceRange>> slice_ranges() const;
  // For a Transpose, the operand's axis for each of the result.
  Result<std::vector<int64_t>> permutation() const;

  Status mismatch() const;
};

}  // namespace outcrop::onnx
