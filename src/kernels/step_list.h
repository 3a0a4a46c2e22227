// The NPU rounds to a whole number in front of its tables. So an int8 layer's table, with the
// scaling, clamping and rounding behind it, is a list of bytes, and each result is one load.
#pragma once

#include <cstdint>
#include <optional>

#include "base/aligned_buffer.h"
#include "kernels/kernels.h"

namespace outcrop::kernels {

// Beyond its ends, the results stay as they are there. It holds the result for 0.
struct StepList {
  int64_t first = 0;
  AlignedBuffer steps;
};

// Of the table, the limits and the zero point in `how`. Empty if the list would be too long.
std::optional<StepList> list_steps(const Transform& how);

}  // namespace outcrop::kernels
