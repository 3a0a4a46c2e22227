#pragma once

#include "model/npu_program.h"

namespace outcrop::npu_driver {

// The bytes of a tensor that tasks write. That can be less than the file reserves, and also more: a
// task may write its padding channels beyond the end.
int64_t find_reach(const NpuProgram& program, int32_t tensor);

}  // namespace outcrop::npu_driver
