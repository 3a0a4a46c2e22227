#pragma once

#include <cstdint>
#include <vector>

#include "emulator/operation.h"
#include "kernels/kernels.h"

namespace outcrop::test {

struct Emulation {
  const kernels::Kernels* kernels = &kernels::kScalarKernels;
  int threads = 1;
  emulator::Tuning tuning = emulator::Tuning::kTuned;
};

// Runs a model below the C API, where the kernels and the tuning can be chosen. Inputs and outputs
// are real values, NCHW if 4-D. A failure throws.
std::vector<std::vector<float>> emulate(const std::vector<uint8_t>& model,
                                        std::vector<std::vector<float>> inputs,
                                        const Emulation& how = {});

double largest_difference(const std::vector<float>& left, const std::vector<float>& right);

}  // namespace outcrop::test
