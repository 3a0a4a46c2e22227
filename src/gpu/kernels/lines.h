// The kernel that works along lines of a tensor: softmax and reductions.
#pragma once

#include "gpu/planner.h"

namespace outcrop::gpu {

enum class LineFunction { kSoftmax, kLogSoftmax, kMaximum, kSum, kMean };

// The input is dense, as [outer][size][inner]. So is the result, or [outer][inner] for a reduction.
void emit_lines(Planner& planner, LineFunction function, int64_t size, int64_t inner,
                const Value& input, const Value& result);

}  // namespace outcrop::gpu
