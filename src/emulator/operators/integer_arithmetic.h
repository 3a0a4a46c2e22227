// Functions of integers and truth values, which are exact.
#pragma once

#include "emulator/operation.h"

namespace outcrop::emulator {

// Whether the operands and the result all hold integers.
bool has_integer_operands(const Operation& operation);

Status plan_integer_arithmetic(const Operation& operation);

}  // namespace outcrop::emulator
