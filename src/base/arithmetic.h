// Rounding of sizes.
#pragma once

#include <cstdint>

namespace outcrop {

constexpr int64_t divide_up(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr int64_t round_up(int64_t value, int64_t multiple) {
  return divide_up(value, multiple) * multiple;
}

// Unlike `/`, this rounds negative values down too.
constexpr int64_t divide_down(int64_t value, int64_t divisor) {
  return value >= 0 ? value / divisor : -divide_up(-value, divisor);
}

// sizeof, in the signed type that all sizes have here.
template <typename T>
inline constexpr int64_t kSizeOf = sizeof(T);

}  // namespace outcrop
