// The operators that run on OpenCL. Each file in operators/ has a table of its own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "gpu/operation.h"

namespace outcrop::gpu {

inline constexpr size_t kAllOperands = SIZE_MAX;

enum Trait : unsigned {
  // It applies the bounds of a fused Relu.
  kTakesBounds = 1U << 0,
  // For the NPU the vendor's compiler folds or tiles its operands, which changes their meaning.
  kNotForNpu = 1U << 1,
};

struct Operator {
  std::string_view name;
  Status (*plan)(const Operation&);
  size_t required_operands = 1;
  // So many operands hold reals that a kernel may read. Those behind them must be constants.
  size_t data_operands = 1;
  // The attributes that decide its values, with spaces between them.
  std::string_view attributes = {};
  unsigned traits = 0;
};

using OperatorTable = std::vector<Operator>;

OperatorTable convolution_operators();
OperatorTable elementwise_operators();
OperatorTable line_operators();
OperatorTable matrix_operators();
OperatorTable movement_operators();
OperatorTable pooling_operators();
OperatorTable resampling_operators();

const std::map<std::string_view, Operator>& all_operators();

// Null if there is none of that name.
const Operator* find_operator(std::string_view name);

// Ok if the node has a row, and the operands, types and attributes that the row allows.
Status check_form(const Graph& graph, const Node& node);

}  // namespace outcrop::gpu
