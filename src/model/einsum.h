// The equation of ONNX's Einsum.
#pragma once

#include <string_view>
#include <vector>

#include "base/shape.h"
#include "base/status.h"

namespace outcrop {

// Nested loops whose body adds the product of one element of each operand to one of the result.
struct Contraction {
  Shape kept;    // The outer loops, which are the result's shape.
  Shape summed;  // The inner loops.
  // For each row-major operand, its strides in both kinds of loops.
  std::vector<Strides> kept_strides;
  std::vector<Strides> summed_strides;
};

Result<Contraction> parse_einsum(std::string_view equation, const std::vector<Shape>& operands);

}  // namespace outcrop
