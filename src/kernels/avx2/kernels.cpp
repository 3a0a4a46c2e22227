// AVX2 with FMA and F16C. portable/isa.h says what each operation means.
#include <immintrin.h>

#include "kernels/generic/look_up.h"
#include "kernels/generic/table.h"
#include "kernels/portable/isa.h"

namespace outcrop::kernels {
namespace {

constexpr int kAvx2Lanes = 8;

struct Avx2 : PortableIsa<Avx2, kAvx2Lanes> {
  // 12 sums, 2 weights, 1 input and 1 product: all 16 registers.
  // Its byte multiplication saturates, so only int16 is exact.
  static constexpr int kTileSums = 12;
  static constexpr int kTileVectors = 2;

  static __m256i raw(Ints values) { return reinterpret_cast<__m256i>(values); }
  static Ints ints(__m256i values) { return reinterpret_cast<Ints>(values); }
  static __m128i load_8_bytes(const void* source) { return _mm_loadu_si64(source); }

  static Ints widen(const int8_t* source) {
    return ints(_mm256_cvtepi8_epi32(load_8_bytes(source)));
  }
  static Ints widen(const uint8_t* source) {
    return ints(_mm256_cvtepu8_epi32(load_8_bytes(source)));
  }
  static Floats widen(const Half* source) { return _mm256_cvtph_ps(load<__m128i>(source)); }

  // Packing saturates, and NaN converts to the least integer: the lower bound can wait for bytes.
  static void narrow(const Floats (&values)[kBlockVectors], float low, float high,
                     int32_t zero_point, int8_t* target) {
    const auto steps = [&](int v) { return _mm256_cvtps_epi32(smaller(splat(high), values[v])); };
    const auto pair = [&](int v) {
      return _mm256_adds_epi16(_mm256_packs_epi32(steps(v), steps(v + 1)),
                               _mm256_set1_epi16(static_cast<int16_t>(zero_point)));
    };
    const auto lowest = static_cast<char>(static_cast<int32_t>(low) + zero_point);
    const __m256i bytes =
        _mm256_max_epi8(_mm256_packs_epi16(pair(0), pair(2)), _mm256_set1_epi8(lowest));
    // Packing works within each 128-bit half.
    constexpr Ints kWordOrder = {0, 4, 1, 5, 2, 6, 3, 7};
    store(target, _mm256_permutevar8x32_epi32(bytes, raw(kWordOrder)));
  }
  static void narrow(Floats values, Half* target) {
    store(target, _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
  }

  static Floats larger(Floats left, Floats right) { return _mm256_max_ps(left, right); }
  static Floats smaller(Floats left, Floats right) { return _mm256_min_ps(left, right); }

  // Taking the lines apart works within each 128-bit half, so the first four are for the lanes 0,
  // 1, 4 and 5.
  static Floats on_lines(const Line* lines, const int32_t* indices, Floats x) {
    const auto four = [&](const int32_t* first) {
      const auto line = [&](int lane) { return _mm256_set1_pd(load<double>(lines + first[lane])); };
      constexpr int kOddOnes = 0b1010;
      constexpr int kUpperHalf = 0b1100;
      constexpr int kHalf = kLanes / 2;
      return _mm256_castpd_ps(
          _mm256_blend_pd(_mm256_blend_pd(line(0), line(1), kOddOnes),
                          _mm256_blend_pd(line(kHalf), line(kHalf + 1), kOddOnes), kUpperHalf));
    };
    const __m256 first = four(indices);
    const __m256 second = four(indices + 2);
    const Floats intercepts = _mm256_shuffle_ps(first, second, _MM_SHUFFLE(2, 0, 2, 0));
    const Floats slopes = _mm256_shuffle_ps(first, second, _MM_SHUFFLE(3, 1, 3, 1));
    return intercepts + slopes * x;
  }

  static Shorts widen_pairs(const uint8_t* source) {
    return reinterpret_cast<Shorts>(_mm256_cvtepi8_epi16(load<__m128i>(source)));
  }

  static Floats multiply_add(Floats sums, Floats inputs, Floats weights) {
    return _mm256_fmadd_ps(inputs, weights, sums);
  }
  // With intrinsics, GCC 12 adds into another register and copies each sum back.
  static Ints multiply_add_pairs(Ints sums, Ints inputs, Ints weights) {
    asm("vpaddd %1, %0, %0" : "+x"(sums) : "x"(_mm256_madd_epi16(raw(inputs), raw(weights))));
    return sums;
  }
  static Ints add_up_words(Ints sums, Ints words) {
    return multiply_add_pairs(sums, words, ints(_mm256_set1_epi16(1)));
  }

  static void fetch_steps(const uint8_t* steps, const int32_t* places, uint8_t* target,
                          int64_t count) {
    fetch_by_insertion<Avx2>(steps, places, target, count);
  }
  static void look_up(const uint8_t* table, const uint8_t* source, uint8_t* target, int64_t count) {
    look_up_by_shuffles<Avx2>(table, source, target, count);
  }
  static Ints repeat_16_bytes(const uint8_t* source) {
    return ints(_mm256_broadcastsi128_si256(load<__m128i>(source)));
  }
  static Ints shuffle_bytes(Ints row, Ints indices) {
    return ints(_mm256_shuffle_epi8(raw(row), raw(indices)));
  }
  static Ints subtract_bytes_saturating(Ints bytes, char amount) {
    return ints(_mm256_subs_epi8(raw(bytes), _mm256_set1_epi8(amount)));
  }
};

}  // namespace

const Kernels kAvx2Kernels = make_kernels<Avx2>("avx2");

}  // namespace outcrop::kernels
