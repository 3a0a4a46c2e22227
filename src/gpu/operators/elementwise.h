// What the element-wise operators do, for the kernels that fuse them.
#pragma once

#include <optional>

#include "gpu/kernels/finish.h"
#include "gpu/operation.h"

namespace outcrop::gpu {

// Empty if the operator is no curve.
std::optional<Curve> read_curve(const Operation& operation);

// Of a Relu or a Clip.
Result<Bounds> read_limits(const Operation& operation);

Result<Finish> read_batch_norm(const Operation& operation);

}  // namespace outcrop::gpu
