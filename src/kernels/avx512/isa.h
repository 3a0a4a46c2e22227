// AVX-512 F, BW and VL. portable/isa.h says what each operation means.
#pragma once

#include <immintrin.h>

#include "kernels/generic/look_up.h"
#include "kernels/portable/isa.h"

namespace outcrop::kernels {

inline constexpr int kAvx512Lanes = 16;

template <typename Isa>
struct Avx512Isa : PortableIsa<Isa, kAvx512Lanes> {
  using Base = PortableIsa<Isa, kAvx512Lanes>;
  using Base::kBlockVectors;
  using typename Base::Floats;
  using typename Base::Ints;
  using typename Base::Shorts;

  static constexpr int kTileSums = 24;
  static constexpr int kTileVectors = 4;

  static __m512i raw(Ints values) { return reinterpret_cast<__m512i>(values); }
  static Ints ints(__m512i values) { return reinterpret_cast<Ints>(values); }

  static Ints widen(const int8_t* source) {
    return ints(_mm512_cvtepi8_epi32(Base::template load<__m128i>(source)));
  }
  static Ints widen(const uint8_t* source) {
    return ints(_mm512_cvtepu8_epi32(Base::template load<__m128i>(source)));
  }
  static Floats widen(const Half* source) {
    return _mm512_cvtph_ps(Base::template load<__m256i>(source));
  }
  static Shorts widen_pairs(const uint8_t* source) {
    return reinterpret_cast<Shorts>(_mm512_cvtepi8_epi16(Base::template load<__m256i>(source)));
  }

  // Packing saturates, and NaN converts to the least integer: the lower bound can wait for bytes.
  static void narrow(const Floats (&values)[kBlockVectors], float low, float high,
                     int32_t zero_point, int8_t* target) {
    const auto steps = [&](int v) {
      return _mm512_cvtps_epi32(smaller(Base::splat(high), values[v]));
    };
    const auto pair = [&](int v) {
      return _mm512_adds_epi16(_mm512_packs_epi32(steps(v), steps(v + 1)),
                               _mm512_set1_epi16(static_cast<int16_t>(zero_point)));
    };
    const auto lowest = static_cast<char>(static_cast<int32_t>(low) + zero_point);
    const __m512i bytes =
        _mm512_max_epi8(_mm512_packs_epi16(pair(0), pair(2)), _mm512_set1_epi8(lowest));
    // Packing works within each 128-bit quarter.
    constexpr Ints kWordOrder = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    Base::store(target, _mm512_permutexvar_epi32(raw(kWordOrder), bytes));
  }
  static void narrow(Floats values, Half* target) {
    Base::store(target, _mm512_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
  }

  static Floats larger(Floats left, Floats right) { return _mm512_max_ps(left, right); }
  static Floats smaller(Floats left, Floats right) { return _mm512_min_ps(left, right); }

  static Floats on_lines(const Line* lines, const int32_t* numbers, Floats x) {
    auto indices = Base::template load<Ints>(numbers);
    // Keeps the indices in the lower 16 registers. Bochs, which tests this file, decodes no others.
    asm("" : "+x"(indices));
    const Floats intercepts = _mm512_i32gather_ps(raw(indices), &lines->intercept, sizeof(Line));
    const Floats slopes = _mm512_i32gather_ps(raw(indices), &lines->slope, sizeof(Line));
    return intercepts + slopes * x;
  }

  static Floats multiply_add(Floats sums, Floats inputs, Floats weights) {
    return _mm512_fmadd_ps(inputs, weights, sums);
  }
  // With intrinsics, GCC 12 adds into another register and copies each sum back.
  static Ints multiply_add_pairs(Ints sums, Ints inputs, Ints weights) {
    asm("vpaddd %1, %0, %0" : "+v"(sums) : "v"(_mm512_madd_epi16(raw(inputs), raw(weights))));
    return sums;
  }
  static Ints add_up_words(Ints sums, Ints words) {
    return multiply_add_pairs(sums, words, ints(_mm512_set1_epi16(1)));
  }
  static int32_t total(Ints sums) { return _mm512_reduce_add_epi32(raw(sums)); }

  static void fetch_steps(const uint8_t* steps, const int32_t* places, uint8_t* target,
                          int64_t count) {
    fetch_by_insertion<Isa>(steps, places, target, count);
  }
  static void look_up(const uint8_t* table, const uint8_t* source, uint8_t* target, int64_t count) {
    look_up_by_shuffles<Isa>(table, source, target, count);
  }
  static Ints repeat_16_bytes(const uint8_t* source) {
    return ints(_mm512_broadcast_i32x4(Base::template load<__m128i>(source)));
  }
  static Ints shuffle_bytes(Ints row, Ints indices) {
    return ints(_mm512_shuffle_epi8(raw(row), raw(indices)));
  }
  static Ints subtract_bytes_saturating(Ints bytes, char amount) {
    return ints(_mm512_subs_epi8(raw(bytes), _mm512_set1_epi8(amount)));
  }
};

}  // namespace outcrop::kernels
