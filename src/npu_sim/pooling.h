// The pooling blocks (PPU and PPU_RDMA).
#pragma once

#include "npu_sim/operation.h"

namespace outcrop::npu_sim {

// `streamed` is the pipeline's result, and empty if the pipeline did not run.
Status pool(const Operation& operation, Cube streamed);

}  // namespace outcrop::npu_sim
