// AVX-512 with VNNI: Cascade Lake, Zen 4 and later.
#include "kernels/avx512/isa.h"
#include "kernels/generic/table.h"

namespace outcrop::kernels {
namespace {

struct Avx512Vnni : Avx512Isa<Avx512Vnni> {
  static constexpr bool kHasByteWords = true;
  static constexpr int32_t kByteBias = -INT8_MIN;  // It multiplies uint8 by int8.
  // Bytes then save 16 instructions for each pixel, and its window sum takes about as many.
  static constexpr int64_t kFewestInt8Weights = 1024;

  // With intrinsics, GCC 12 copies each sum to another register and back.
  static Ints multiply_add_pairs(Ints sums, Ints inputs, Ints weights) {
    asm("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(inputs), "v"(weights));
    return sums;
  }
  static Ints multiply_add_bytes(Ints sums, Ints inputs, Ints weights) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(inputs), "v"(weights));
    return sums;
  }
  static Ints add_up_words(Ints sums, Ints words) {
    return multiply_add_bytes(sums, words, ints(_mm512_set1_epi8(1)));
  }
};

}  // namespace

void add_vnni(Kernels& kernels) {
  set_int8_kernels<Avx512Vnni>(kernels);
  kernels.dense_int16 = DenseSums<Avx512Vnni, int16_t>::run;
}

}  // namespace outcrop::kernels
