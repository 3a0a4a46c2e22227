// float16, one value at a time. Arrays go through the kernels.
#pragma once

#include <cstdint>

namespace outcrop {

struct Half {
  uint16_t bits;
};

float to_float(Half value);

// Rounds to nearest, ties to even. What is too large becomes infinite.
Half to_half(float value);

}  // namespace outcrop
