// The kernel that makes each index of an axis from some indices of its source: Resize and Pad.
#pragma once

#include <vector>

#include "gpu/planner.h"

namespace outcrop::gpu {

// As the first tap's index: the element is the fill value.
inline constexpr cl_int kFillIndex = -1;

struct Tap {
  cl_int index = 0;
  cl_float weight = 1;
};

// For each index along the result's axis, the same number of taps. Empty if the axis stays.
using AxisTaps = std::vector<Tap>;

// `axes` has an entry for each axis. Both values are dense in `order`.
void emit_resampling(Planner& planner, const std::vector<AxisTaps>& axes, float fill, Value value,
                     const Value& result, const AxisOrder& order);

}  // namespace outcrop::gpu
