#include "emulator/convolution/phases.h"

#include <algorithm>
#include <numeric>

#include "base/arithmetic.h"

namespace outcrop::emulator {
namespace {

PhaseAxis transposed_phase(const WindowAxis& window, int64_t outputs, int64_t first_output) {
  PhaseAxis phase;
  phase.outputs = divide_up(outputs - first_output, window.stride);
  phase.first_output = first_output;
  phase.output_step = window.stride;
  phase.window.dilation = window.dilation / std::gcd(window.dilation, window.stride);
  const int64_t spread_pad = window.extent() - 1 - window.pad;
  for (int64_t tap = 0; tap < window.kernel; ++tap) {
    const int64_t spread = first_output - spread_pad + tap * window.dilation;
    if (spread % window.stride != 0) {
      continue;
    }
    if (phase.taps.empty()) {
      phase.window.pad = -spread / window.stride;
    }
    phase.taps.push_back(tap);
  }
  if (phase.taps.empty()) {
    phase.taps = {kNoTap};
  }
  phase.window.kernel = static_cast<int64_t>(phase.taps.size());
  return phase;
}

}  // namespace

std::vector<PhaseAxis> split_into_phases(const WindowAxis& window, bool is_transposed,
                                         int64_t outputs) {
  if (!is_transposed) {
    PhaseAxis whole{window, std::vector<int64_t>(window.kernel), outputs};
    std::iota(whole.taps.begin(), whole.taps.end(), 0);
    return {whole};
  }
  std::vector<PhaseAxis> phases;
  for (int64_t first = 0; first < std::min(window.stride, outputs); ++first) {
    phases.push_back(transposed_phase(window, outputs, first));
  }
  return phases;
}

}  // namespace outcrop::emulator
