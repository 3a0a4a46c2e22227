// The operators that the emulator knows. Each file in operators/ has a table of its own: to add an
// operator, write its function there and give it a row.
#pragma once

#include <cstddef>
#include <map>
#include <string_view>
#include <vector>

#include "emulator/operation.h"

namespace outcrop::emulator {

// What an operator's first operand may hold. Reals are floats and quantised int8.
enum class Computes { kReals, kRealsOrIntegers, kIntegers, kAnyType };

enum Trait : unsigned {
  kMayOmitFirstResult = 1U << 0,
  // For the NPU the vendor's compiler folds or tiles its operands, which changes their meaning.
  kNotForNpu = 1U << 1,
};

struct Operator {
  std::string_view name;
  size_t required_inputs;
  Status (*plan)(const Operation&);
  Computes computes = Computes::kReals;
  // The attributes that decide its values, with spaces between them. A node that has another one is
  // refused, and so is a node whose file keeps these from us.
  std::string_view attributes = {};
  unsigned traits = 0;
};

using OperatorTable = std::vector<Operator>;

OperatorTable binary_operators();
OperatorTable control_flow_operators();
OperatorTable conversion_operators();
OperatorTable convolution_operators();
OperatorTable generating_operators();
OperatorTable indexing_operators();
OperatorTable matrix_operators();
OperatorTable movement_operators();
OperatorTable normalization_operators();
OperatorTable pooling_operators();
OperatorTable recurrent_operators();
OperatorTable reduction_operators();
OperatorTable resize_operators();
OperatorTable sampling_operators();
OperatorTable slicing_operators();
OperatorTable unary_operators();

const std::map<std::string_view, Operator>& all_operators();

// Null if there is none of that name.
const Operator* find_operator(std::string_view name);

}  // namespace outcrop::emulator
