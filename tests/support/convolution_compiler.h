#pragma once

#include <vector>

#include "support/model_writer.h"

namespace outcrop::test {

struct CompiledConvolution {
  WrittenTensor weights;
  WrittenTensor biases;
  std::vector<WrittenTask> tasks;
};

// Quantises, tiles and sets registers as the vendor's compiler does for RK3588: weights have a
// scale and a zero point for each channel. The addresses are written out here, not taken from the
// reader's table, so that a wrong entry there cannot cancel out.
CompiledConvolution compile_convolution(const ConvolutionSpec& spec, const TensorSpec& input,
                                        const TensorSpec& result);

}  // namespace outcrop::test
