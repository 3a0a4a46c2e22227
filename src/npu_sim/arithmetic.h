// The steps of which the pipeline's stages are made. An operand is a whole cube, or one pixel for
// all. Integer results saturate, and floats are never shifted.
#pragma once

#include "npu_sim/operation.h"

namespace outcrop::npu_sim {

// The numbers are the registers' codes.
enum class Arithmetic {
  kMaximum,
  kMinimum,
  kAdd,
  kDivide,
  kSubtract,
  kAbsolute,
  kNegate,
  kFloor,
  kCeiling,
};

// False if the hardware has no such operation for the cube's kind of numbers.
[[nodiscard]] bool combine(Arithmetic arithmetic, const Cube& operand, Cube& cube);

// shift(x * factor + addend), where the sign of x picks the shift.
struct Scaling {
  bool multiplies_only_negatives = false;
  Shifter positive_shift;
  Shifter negative_shift;
  Words addends;  // For each channel, or empty.
};

void multiply(const Cube& factors, const Scaling& scaling, Cube& cube);

// On an integer datapath the divider takes and gives the bits of float16 values.
void divide(Cube divisors, Cube& cube);

// A ReLU or a clamp, as the design has it.
void limit(const Operation& operation, const LimitFields& fields, Cube& cube);

Status look_up(const Operation& operation, Cube& cube);

}  // namespace outcrop::npu_sim
