#pragma once

#include "emulator/convolution/layer.h"

namespace outcrop::emulator {

// The plain convolution, on channels-last arrays. `steps` is the stored input less its zero point.
// `addend` and `output` are real values, and `addend` may be null.
void convolve_plainly(const ConvolutionLayer& layer, const float* weights, const float* steps,
                      const float* addend, float* output);

}  // namespace outcrop::emulator
