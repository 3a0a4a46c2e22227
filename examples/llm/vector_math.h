#pragma once

#include <cstddef>
#include <numeric>

namespace example {

// With several sums, because the compiler may not reorder a single one to vectorise it.
inline float dot(const float* one, const float* other, size_t count) {
  constexpr size_t kLanes = 8;
  float sums[kLanes] = {};
  for (; count >= kLanes; count -= kLanes, one += kLanes, other += kLanes) {
    for (size_t lane = 0; lane < kLanes; ++lane) {
      sums[lane] += one[lane] * other[lane];
    }
  }
  return std::inner_product(one, one + count, other, std::accumulate(sums, sums + kLanes, 0.0F));
}

inline void add_scaled(const float* values, float scale, size_t count, float* sums) {
  for (size_t index = 0; index < count; ++index) {
    sums[index] += scale * values[index];
  }
}

}  // namespace example
