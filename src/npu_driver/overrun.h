#pragma once

#include "model/npu_program.h"

namespace outcrop::npu_driver {

// A task may write its padding channels beyond the end of a tensor. The result is by how many
// bytes.
int64_t find_overrun(const NpuProgram& program, int32_t tensor);

}  // namespace outcrop::npu_driver
