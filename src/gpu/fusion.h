// Folding the nodes behind a kernel into that kernel's last step.
#pragma once

#include <cstddef>

#include "gpu/kernels/finish.h"
#include "gpu/operation.h"

namespace outcrop::gpu {

// Extends `finish` by the nodes that alone read the operation's result, as far as it can hold them:
// constants for each channel, an activation, a residual Add and limits. Returns the tensor that the
// kernel then writes.
TensorId fuse_followers(const Operation& operation, size_t channel_axis, Finish& finish);

// The same for a kernel that has only bounds.
TensorId fuse_limits(const Operation& operation, Bounds& bounds);

}  // namespace outcrop::gpu
