// Running a plan.
#pragma once

#include <memory>

#include "gpu/plan.h"

namespace outcrop::gpu {

// The result has buffers, kernels and a queue of its own, and borrows the plan.
Result<std::unique_ptr<SegmentInstance>> create_instance(const Plan& plan);

}  // namespace outcrop::gpu
