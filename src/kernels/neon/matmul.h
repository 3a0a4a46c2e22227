// Matmul with NEON, for 32 and 64 bits. portable/matmul.cpp says what each operation means.
#pragma once

#include <arm_neon.h>

#include "kernels/generic/matmul.h"

namespace outcrop::kernels {

template <typename Isa>
struct NeonMatmulBase : Vectors<Isa, 4> {
  using Base = Vectors<Isa, 4>;
  using typename Base::Floats;
  using typename Base::Ints;

  // Half of the registers hold sums: there are 32 with 64 bits, and else 16.
  static constexpr int kGroupColumns = sizeof(void*) == sizeof(uint64_t) ? 8 : 4;
  static constexpr int kPanelVectors = 2;
  static constexpr int kInt8PerWord = 4;
  static constexpr int kInt8Bias = 0;

  static int8x16_t bytes(Ints words) { return reinterpret_cast<int8x16_t>(words); }

  static Floats widen(const Half* source) {
    return reinterpret_cast<Floats>(vcvt_f32_f16(Base::template load<float16x4_t>(source)));
  }
  static Floats multiply_add(Floats sums, Floats b, Floats a) {
    return reinterpret_cast<Floats>(vfmaq_f32(reinterpret_cast<float32x4_t>(sums),
                                              reinterpret_cast<float32x4_t>(b),
                                              reinterpret_cast<float32x4_t>(a)));
  }

  static Ints int8_words(const uint8_t* source) { return Base::template load<Ints>(source); }
};

}  // namespace outcrop::kernels
