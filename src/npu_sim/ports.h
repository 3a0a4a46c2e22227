// What the pipeline reads from memory (DPU_RDMA).
#pragma once

#include "npu_sim/operation.h"

namespace outcrop::npu_sim {

// The pipeline's input when no convolution feeds it.
Result<Cube> read_source(const Operation& operation);

// The element-wise operand for `cube`: a whole cube, or one pixel for all.
Result<Cube> read_elementwise_operand(const Operation& operation, const Cube& cube);

// Of addends, and of multipliers and zero terms.
Precision wide_precision(const Cube& cube);
Precision narrow_precision(const Operation& operation, const Cube& cube);

// Each has a value for every channel, or is empty.
struct StageOperands {
  Words addends;
  Words zero_terms;
  Words multipliers;
  Shifter positive_shift;
  Shifter negative_shift;
};

// Both replace only the operands that the stage fetches.
Status fetch_constant_operands(const Operation& operation, const StageFields& stage,
                               const Cube& cube, StageOperands& operands);
Status fetch_channel_operands(const Operation& operation, const StageFields& stage,
                              const Cube& cube, StageOperands& operands);

}  // namespace outcrop::npu_sim
