// A transposed convolution whose kernel is as large as its stride. Each input pixel then makes a
// patch of the output alone, and all phases can be one 1x1 convolution that reads the input once.
#pragma once

#include "emulator/convolution/layer.h"

namespace outcrop::emulator {

bool has_separate_patches(const ConvolutionLayer& layer);

// Its output channels are [row of the patch][column of the patch][channel].
ConvolutionLayer as_pointwise(const ConvolutionLayer& layer);

}  // namespace outcrop::emulator
