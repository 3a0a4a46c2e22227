// The arithmetic of a convolution, apart from its registers.
#pragma once

#include <cstdint>

#include "kernels/kernels.h"
#include "npu_sim/cube.h"

namespace outcrop::npu_sim {

// The input is spread out, and lies at `pad` in an endless plane of padding.
struct Windows {
  Pair output;
  Pair kernel;
  Pair stride;  // 0 repeats the input.
  Pair pad = {0, 0};
  Pair dilation;
  Pair spread;

  // The part of the plane that they cover.
  Pair extent() const;
};

struct Filter {
  Windows windows;
  bool is_depthwise = false;
  Precision precision = Precision::kInt8;
  Words padding;  // For each channel of the input.
  Words weights;  // [kernel][row][column][channel of the input]. Depthwise has one kernel.
  Shifter shift;  // For integer sums.
};

// The windows' extent and the result must have passed Effort::spend().
Cube sum_windows(const Cube& input, const Filter& filter, const kernels::Kernels& kernels);

}  // namespace outcrop::npu_sim
