#pragma once

#include "emulator/operation.h"

namespace outcrop::emulator {

// Add, Sub, Mul, Div or Mod, by the node's name, exactly and with broadcasting.
Status plan_integer_arithmetic(const Operation& operation);

}  // namespace outcrop::emulator
