// Element-wise kernels on values of one shape, with any strides and encodings.
#pragma once

#include "base/activation.h"
#include "gpu/kernels/curves.h"
#include "gpu/planner.h"

namespace outcrop::gpu {

// Not counting those of size 1.
inline constexpr size_t kMostAxes = 6;

Step copy_step(Planner& planner, const Value& source, const Value& target);

// result = bounds(curve(combination(x, y)))
struct Formula {
  cl_int combination = -1;
  Curve curve = {};
  Bounds bounds = {};
};

// Without a combination, `y` is not read.
void emit_map(Planner& planner, const Formula& formula, const Value& x, const Value& y,
              const Value& result);

}  // namespace outcrop::gpu
