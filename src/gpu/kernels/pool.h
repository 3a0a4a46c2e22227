// The kernel for pooling over images.
#pragma once

#include <vector>

#include "gpu/planner.h"
#include "model/window.h"

namespace outcrop::gpu {

enum class Pooling { kMaximum, kMean, kMeanWithPadding };

// Both values are dense and channels-last, with a slide for each of their one or two other axes.
void emit_pool(Planner& planner, Pooling pooling, const std::vector<Slide>& slides,
               const Value& input, const Value& result);

}  // namespace outcrop::gpu
