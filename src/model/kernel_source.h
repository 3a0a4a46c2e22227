#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "base/data_type.h"

namespace outcrop {

// A convolution's weights, which are decoded one output channel at a time, so that no copy of the
// whole layer is needed. A channel's kernel is [row][column][input channel].
struct KernelSource {
  DataType type = DataType::kFloat32;  // Or float16, or int16 for the whole numbers of int8 layers.
  int64_t count = 0;
  int64_t size = 0;  // Of one kernel.
  // `kernel` is aligned, and has room for `size` floats. Any thread may call it. Allocates nothing.
  std::function<void(int64_t channel, uint8_t* kernel)> read;

  std::vector<float> read_all() const;
};

}  // namespace outcrop
