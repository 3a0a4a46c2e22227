// Running a plan.
#pragma once

#include <memory>

#include "gpu/plan.h"

namespace outcrop::gpu {

// An Instance with buffers, kernels and a queue of its own. It borrows the plan.
Result<std::unique_ptr<SegmentInstance>> create_instance(const Plan& plan);

}  // namespace outcrop::gpu
