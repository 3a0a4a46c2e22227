#pragma once

#include "model/npu_program.h"

namespace outcrop::npu_driver {

// The single-core program, for a kernel that starts each task itself. No task links to the next,
// and each writes the registers that it would have inherited.
NpuProgram unchain(const NpuProgram& chained);

}  // namespace outcrop::npu_driver
