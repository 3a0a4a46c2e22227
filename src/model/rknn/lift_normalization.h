#pragma once

#include "base/status.h"
#include "model/graph.h"

namespace outcrop::rknn {

// A BatchNormalization node, whose int8 form is the vendor's own, as a function of its stored
// input.
Result<ChannelFunction> lift_batch_normalization(const Graph& graph, const Node& node);

}  // namespace outcrop::rknn
