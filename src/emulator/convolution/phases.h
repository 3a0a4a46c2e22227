// A convolution as ordinary ones that multiply no inserted zero.
//
// An ordinary convolution is one phase. In a transposed one of stride s, only every s-th tap meets
// a real input, and which ones depends on the output's position modulo s. Each of those positions
// is a phase: an ordinary convolution with its own taps, whose outputs lie s apart.
#pragma once

#include <cstdint>
#include <vector>

#include "model/window.h"

namespace outcrop::emulator {

inline constexpr int64_t kNoTap = -1;

// One phase, along one axis.
struct PhaseAxis {
  WindowAxis window;          // Its pad may be negative.
  std::vector<int64_t> taps;  // The layer's tap for each of the window's. kNoTap has weight 0.
  int64_t outputs = 0;
  int64_t first_output = 0;
  int64_t output_step = 1;
};

std::vector<PhaseAxis> split_into_phases(const WindowAxis& window, bool is_transposed,
                                         int64_t outputs);

}  // namespace outcrop::emulator
