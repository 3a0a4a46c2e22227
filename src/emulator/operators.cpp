#include "emulator/operators.h"

namespace outcrop::emulator {
namespace {

std::map<std::string_view, Operator> join_tables() {
  std::map<std::string_view, Operator> operators;
  for (const auto table :
       {binary_operators, control_flow_operators, conversion_operators, convolution_operators,
        generating_operators, indexing_operators, matrix_operators, movement_operators,
        normalization_operators, pooling_operators, recurrent_operators, reduction_operators,
        resize_operators, sampling_operators, slicing_operators, unary_operators}) {
    for (const Operator& row : table()) {
      operators.emplace(row.name, row);
    }
  }
  return operators;
}

}  // namespace

const std::map<std::string_view, Operator>& all_operators() {
  // Never destroyed: a program may load models from its own static destructors.
  static const auto& operators = *new std::map(join_tables());
  return operators;
}

const Operator* find_operator(std::string_view name) {
  const auto found = all_operators().find(name);
  return found == all_operators().end() ? nullptr : &found->second;
}

}  // namespace outcrop::emulator
