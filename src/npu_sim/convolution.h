// The convolution blocks (CNA and CORE).
#pragma once

#include "npu_sim/operation.h"

namespace outcrop::npu_sim {

// What enters the pipeline.
struct Stream {
  Cube cube;
  // The channels that arrive together for each pixel.
  int64_t group = 1;
  // From an integer convolution: the sum of each window's inputs, for the weights' zero point. It
  // has one channel unless the convolution is depthwise.
  Cube input_sums;
};

Result<Stream> convolve(const Operation& operation);

}  // namespace outcrop::npu_sim
