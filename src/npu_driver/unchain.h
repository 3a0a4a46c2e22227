#pragma once

#include "base/status.h"
#include "model/npu_program.h"

namespace outcrop::npu_driver {

// The single-core program, for a kernel that starts each task itself. No task links to the next,
// and each writes the registers that it would have inherited. That can be thousands of words
// for a task that has none in the file, so it fails beyond the limit of memory.
Result<NpuProgram> unchain(const NpuProgram& chained);

}  // namespace outcrop::npu_driver
