// Matmul with AVX-512 VNNI. portable/matmul.cpp says what each operation means.
#include "kernels/generic/matmul.h"

#include <immintrin.h>

#include "kernels/avx512/isa.h"

namespace outcrop::kernels {
namespace {

struct Avx512Matmul : Vectors<Avx512Matmul, kAvx512Lanes> {
  // 24 sums, 2 of A and 1 of B.
  static constexpr int kGroupColumns = 12;
  static constexpr int kPanelVectors = 2;
  static constexpr int kInt8PerWord = 4;
  static constexpr int kInt8Bias = 128;

  static Floats widen(const Half* source) { return _mm512_cvtph_ps(load<__m256i>(source)); }
  static Floats multiply_add(Floats sums, Floats b, Floats a) {
    return _mm512_fmadd_ps(b, a, sums);
  }

  static Ints int8_words(const uint8_t* source) { return load<Ints>(source); }

  // With the intrinsic, GCC 12 copies each sum to another register and back.
  static Ints add_int8(Ints sums, Ints b, Ints a) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(b), "v"(a));
    return sums;
  }

  static Ints add_int4(Ints sums, Ints b, Ints a) { return add_int8(sums, b, a); }
  static Ints total_int4(Ints sums) { return sums; }
};

}  // namespace

const MatmulKernels kAvx512VnniMatmul = make_matmul_kernels<Avx512Matmul>();

}  // namespace outcrop::kernels
