// AVX2 with FMA and F16C. portable/isa.h says what each operation means.
#include <immintrin.h>

#include "kernels/generic/table.h"

namespace outcrop::kernels {
namespace {

constexpr int kAvx2Lanes = 8;

struct Avx2 : Vectors<Avx2, kAvx2Lanes> {
  // 12 sums, 2 weights, 1 input and 1 product: all 16 registers.
  static constexpr int kTileRows = 6;
  static constexpr int kTileVectors = 2;
  // The byte multiplication of AVX2 saturates, so only int16 is exact.
  static constexpr bool kHasByteWords = false;
  static constexpr bool kHasByteShuffle = true;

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

  // Gathering whole lines halves the loads. Taking them apart works within each 128-bit half, so
  // the first gather is for the lanes 0, 1, 4 and 5.
  static Floats on_lines(const Line* lines, Ints indices, Floats x) {
    const auto gather = [&](__m128i four) {
      const auto* pairs = reinterpret_cast<const long long*>(lines);
      return _mm256_castsi256_ps(_mm256_i32gather_epi64(pairs, four, sizeof(Line)));
    };
    const __m256i ordered = _mm256_permute4x64_epi64(raw(indices), _MM_SHUFFLE(3, 1, 2, 0));
    const __m256 first = gather(_mm256_castsi256_si128(ordered));
    const __m256 second = gather(_mm256_extracti128_si256(ordered, 1));
    const Floats intercepts = _mm256_shuffle_ps(first, second, _MM_SHUFFLE(2, 0, 2, 0));
    const Floats slopes = _mm256_shuffle_ps(first, second, _MM_SHUFFLE(3, 1, 3, 1));
    return intercepts + slopes * x;
  }

  static Ints pair_up(const int8_t* first, const int8_t* second) {
    return ints(_mm256_cvtepi8_epi16(_mm_unpacklo_epi8(load_8_bytes(first), load_8_bytes(second))));
  }

  static Floats multiply_add(Floats sums, Floats inputs, Floats weights) {
    return _mm256_fmadd_ps(inputs, weights, sums);
  }
  static Ints multiply_add_pairs(Ints sums, Ints inputs, Ints weights) {
    return sums + ints(_mm256_madd_epi16(raw(inputs), raw(weights)));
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
