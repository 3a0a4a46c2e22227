// Matmul with AVX2, FMA and F16C. portable/matmul.cpp says what each operation means.
#include "kernels/generic/matmul.h"

#include <immintrin.h>

namespace outcrop::kernels {
namespace {

constexpr int kAvx2Lanes = 8;

struct Avx2Matmul : Vectors<Avx2Matmul, kAvx2Lanes> {
  // 12 sums, 2 of A, 1 of B and 1 product: all 16 registers.
  static constexpr int kGroupColumns = 6;
  static constexpr int kPanelVectors = 2;
  // The byte multiplication saturates, so it is exact only for int4.
  static constexpr int kInt8PerWord = 2;
  static constexpr int kInt8Bias = 0;

  static __m256i raw(Ints values) { return reinterpret_cast<__m256i>(values); }
  static Ints ints(__m256i values) { return reinterpret_cast<Ints>(values); }

  static Floats widen(const Half* source) { return _mm256_cvtph_ps(load<__m128i>(source)); }
  static Floats multiply_add(Floats sums, Floats b, Floats a) {
    return _mm256_fmadd_ps(b, a, sums);
  }

  static Ints int8_words(const uint8_t* source) {
    return ints(_mm256_cvtepi8_epi16(load<__m128i>(source)));
  }
  // With intrinsics, GCC 12 adds into another register and copies each sum back.
  static Ints add_int8(Ints sums, Ints b, Ints a) {
    asm("vpaddd %1, %0, %0" : "+x"(sums) : "x"(_mm256_madd_epi16(raw(b), raw(a))));
    return sums;
  }

  static Ints add_int4(Ints sums, Ints b, Ints a) {
    asm("vpaddw %1, %0, %0" : "+x"(sums) : "x"(_mm256_maddubs_epi16(raw(b), raw(a))));
    return sums;
  }
  static Ints total_int4(Ints sums) {
    return ints(_mm256_madd_epi16(raw(sums), _mm256_set1_epi16(1)));
  }
};

}  // namespace

const MatmulKernels kAvx2Matmul = make_matmul_kernels<Avx2Matmul>();

}  // namespace outcrop::kernels
