#include "emulator/operators.h"

#include <map>

namespace outcrop::emulator {
namespace {

std::map<std::string_view, Operator> all_operators() {
  std::map<std::string_view, Operator> operators;
  for (const OperatorTable& table :
       {binary_operators(), convolution_operators(), indexing_operators(), matrix_operators(),
        movement_operators(), pooling_operators(), reduction_operators(), resize_operators(),
        unary_operators()}) {
    for (const Operator& row : table) {
      operators.emplace(row.name, row);
    }
  }
  return operators;
}

}  // namespace

const Operator* find_operator(std::string_view name) {
  // Never destroyed: a program may load models from its own static destructors.
  static const auto& operators = *new std::map(all_operators());
  const auto found = operators.find(name);
  return found == operators.end() ? nullptr : &found->second;
}

}  // namespace outcrop::emulator
