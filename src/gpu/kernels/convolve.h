// The tiled kernel behind every convolution and matrix product.
#pragma once

#include "gpu/kernels/finish.h"
#include "model/window.h"

namespace outcrop::gpu {

// The axes of an input or a result. The channels are neighbours in memory.
enum GroupedAxis : size_t { kSample, kRow, kColumn, kGroup, kChannel };

// The axes of a filter.
enum FilterAxis : size_t { kFilterGroup, kTapRow, kTapColumn, kDepth, kOutput };

struct Layer {
  Value input;   // float32 or float16.
  Value filter;  // Any view. A borrowed constant is packed once, and any other on each run.
  Window window = {};
  // As in Convolution: the window has ONNX's strides and pads, and the filter is flipped already.
  bool is_transposed = false;
  // Whether the finish's channels run on through the groups, or start anew in each.
  bool has_channels_in_groups = true;
};

// A value that a layer can take, with the last axis of `order` as its channels.
Value as_layer_input(Planner& planner, const Value& value, const AxisOrder& order);

void emit_layer(Planner& planner, Layer layer, const Finish& finish, Value result);

}  // namespace outcrop::gpu
