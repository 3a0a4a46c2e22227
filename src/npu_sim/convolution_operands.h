// Loading a convolution's input and weights.
#pragma once

#include "npu_sim/operation.h"

namespace outcrop::npu_sim {

struct ConvolutionShape {
  Pair size;
  Pair kernel;
  Pair output;
  int64_t kernels = 0;
  int64_t stored_channels = 0;  // Of a kernel, with padding.
  int64_t pixel_channels = 0;   // 0 unless the input is interleaved pixels.
  bool is_depthwise = false;
  Precision precision = Precision::kInt8;

  // The weights are stored in tiles of this many.
  int64_t tile_kernels = 1;
  int64_t tile_channels = 1;
};

Result<ConvolutionShape> read_convolution_shape(const Operation& operation);

// After the input converter.
Result<Cube> read_features(const Operation& operation, const ConvolutionShape& shape);

// A pixel for each [kernel][row][column].
Result<Cube> read_weights(const Operation& operation, const ConvolutionShape& shape);

}  // namespace outcrop::npu_sim
