// Shape inference: for each ONNX operator, the shapes and types of its results.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "model/onnx/site.h"

namespace outcrop::onnx {

// A rule checks no more than it needs. The emulator checks every shape again.
struct ShapeRule {
  std::string_view operators;  // With spaces between them.
  size_t required_operands;
  Result<Shape> (*shape)(const Site&);
  Result<DataType> (*type)(const Site&) = nullptr;  // Null for that of the first operand.
};

// Null if the operator is unknown.
const ShapeRule* find_shape_rule(std::string_view op);

// Every operator that has a rule.
std::vector<std::string_view> operators_with_rules();

// The rules of the operators that only move elements.
std::vector<ShapeRule> movement_rules();

}  // namespace outcrop::onnx
