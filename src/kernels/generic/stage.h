// Turning int8 input into the words that the sums read.
#pragma once

#include "kernels/generic/vector.h"
#include "kernels/kernels.h"

namespace outcrop::kernels {

// Plain loops: the compiler vectorises them for `Isa`.
template <typename Isa>
void stage_dense_int8(const int8_t* __restrict source, uint8_t* __restrict words, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    if constexpr (Isa::kHasByteWords) {
      words[i] = static_cast<uint8_t>(source[i] - INT8_MIN);
    } else {
      Isa::store(words + i * sizeof(int16_t), int16_t{source[i]});
    }
  }
}

template <typename Isa>
void stage_pairs(const int8_t* first, const int8_t* second, uint8_t* words, int64_t count) {
  int64_t i = 0;
  for (; i + Isa::kLanes <= count; i += Isa::kLanes) {
    Isa::store(words + i * kWordBytes, Isa::pair_up(first + i, second + i));
  }
  for (; i < count; ++i) {
    const int16_t pair[] = {first[i], second[i]};
    std::memcpy(words + i * kWordBytes, pair, sizeof(pair));
  }
}

}  // namespace outcrop::kernels
