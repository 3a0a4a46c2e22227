#pragma once

#include "base/status.h"
#include "npu_driver/plan.h"

namespace outcrop::npu_driver {

// Ok if each job of the plan runs its own tasks and no others, each relocated address in them lies
// in its buffer, and the buffers are within the limit of memory. Buffers move, but offsets never
// change, so that holds for every submit. docs/limits.md says what this leaves out.
Status check_bounds(const Plan& plan, const DeviceTraits& device);

}  // namespace outcrop::npu_driver
