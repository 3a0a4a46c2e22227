// The arithmetic of the pipeline (DPU).
#pragma once

#include "npu_sim/operation.h"

namespace outcrop::npu_sim {

// Takes the convolution's result, or without `is_fed` a cube from memory. The result has the
// output's size.
Result<Cube> run_pipeline(const Operation& operation, bool is_fed);

}  // namespace outcrop::npu_sim
