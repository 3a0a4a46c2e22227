// How the pipeline's result goes to memory.
#pragma once

#include "npu_sim/operation.h"

namespace outcrop::npu_sim {

Status write_out(const Operation& operation, Cube cube);

// The bytes from the address that write_out() starts at to the end of its last surface. 0 for the
// modes that reorder or cut the stream.
int64_t find_write_reach(const NpuHardware& npu, const RegisterValues& registers);

}  // namespace outcrop::npu_sim
