// The operators that the emulator knows. Each file in operators/ has a table of its own: to add an
// operator, write its function there and give it a row.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "emulator/operation.h"

namespace outcrop::emulator {

// The types of activations that an operator takes and gives. Reals are floats and quantised int8.
enum class Computes {
  kReals,
  kRealsOrIntegers,  // All of one kind.
  kIndicesOfReals,   // Its first result may be left out.
  kAnyType,
};

struct Operator {
  std::string_view name;
  size_t required_inputs;
  Status (*plan)(const Operation&);
  Computes computes = Computes::kReals;
};

using OperatorTable = std::vector<Operator>;

OperatorTable binary_operators();
OperatorTable convolution_operators();
OperatorTable indexing_operators();
OperatorTable matrix_operators();
OperatorTable movement_operators();
OperatorTable pooling_operators();
OperatorTable reduction_operators();
OperatorTable resize_operators();
OperatorTable unary_operators();

// Null if there is none of that name.
const Operator* find_operator(std::string_view name);

}  // namespace outcrop::emulator
