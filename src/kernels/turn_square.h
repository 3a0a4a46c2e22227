// Transposes a square whose rows are 16 bytes, in the registers that SSE2 and NEON both have.
#pragma once

#include <cstdint>
#include <cstring>
#include <utility>

#include "kernels/generic/vector.h"

namespace outcrop::kernels {

template <typename Unit>
inline constexpr int kSquareSide = 16 / sizeof(Unit);

// Lanes of both by turns, from kFirst on.
template <int kFirst, typename Vector, int... kLane>
Vector zip(Vector left, Vector right, std::integer_sequence<int, kLane...> /*lanes*/) {
  constexpr int kCount = sizeof...(kLane);
#if defined(__clang__)
  return __builtin_shufflevector(left, right, (kFirst + kLane / 2 + kLane % 2 * kCount)...);
#else
  return __builtin_shuffle(left, right, Vector{(kFirst + kLane / 2 + kLane % 2 * kCount)...});
#endif
}

// A perfect shuffle of the rows rotates the bits of each element's index by one.
template <typename Unit>
[[gnu::always_inline]] inline void turn_square(const uint8_t* source, int64_t source_stride,
                                               uint8_t* target, int64_t target_stride) {
  constexpr int kSide = kSquareSide<Unit>;
  constexpr int kHalf = kSide / 2;
  constexpr auto kLanes = std::make_integer_sequence<int, kSide>();
  using Row = typename VectorOf<Unit, kSide>::Type;
  Row rows[kSide];
#pragma GCC unroll 16
  for (int row = 0; row < kSide; ++row) {
    std::memcpy(&rows[row], source + row * source_stride, sizeof(Row));
  }
#pragma GCC unroll 4
  for (int turned = 1; turned < kSide; turned *= 2) {
    Row shuffled[kSide];
#pragma GCC unroll 8
    for (int row = 0; row < kHalf; ++row) {
      shuffled[2 * row] = zip<0>(rows[row], rows[kHalf + row], kLanes);
      shuffled[2 * row + 1] = zip<kHalf>(rows[row], rows[kHalf + row], kLanes);
    }
#pragma GCC unroll 16
    for (int row = 0; row < kSide; ++row) {
      rows[row] = shuffled[row];
    }
  }
#pragma GCC unroll 16
  for (int row = 0; row < kSide; ++row) {
    std::memcpy(target + row * target_stride, &rows[row], sizeof(Row));
  }
}

}  // namespace outcrop::kernels
