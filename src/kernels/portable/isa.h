// An instruction set in plain C++, for any CPU. It also says what the others' operations mean.
#pragma once

#include <cstdint>

#include "base/half.h"
#include "kernels/generic/vector.h"
#include "kernels/kernels.h"

namespace outcrop::kernels {

// `Isa` derives from it, and hides what it can do better.
template <typename Isa, int kLaneCount>
struct PortableIsa : Vectors<Isa, kLaneCount> {
  using Base = Vectors<Isa, kLaneCount>;
  using Base::kBlockVectors;
  using Base::kLanes;
  using typename Base::Floats;
  using typename Base::Ints;
  using typename Base::Shorts;
  using typename Base::Unsigned;

  // A tile has this many vectors of sums, in rows of kTileVectors. It should fill the registers.
  static constexpr int kTileSums = 8;
  static constexpr int kTileVectors = 2;
  // See Kernels.
  static constexpr bool kHasByteWords = false;
  static constexpr int32_t kByteBias = 0;
  static constexpr int64_t kFewestInt8Weights = int64_t{64} * 1024;

  // Reads one element for each lane.
  template <typename Byte>
  static Ints widen(const Byte* source) {
    return __builtin_convertvector(
        Base::template load<typename VectorOf<Byte, kLanes>::Type>(source), Ints);
  }

  // Reads two int8 for each lane.
  static Shorts widen_pairs(const uint8_t* source) {
    return __builtin_convertvector(
        Base::template load<typename VectorOf<int8_t, 2 * kLanes>::Type>(source), Shorts);
  }

  static Floats widen(const Half* source) {
    Floats values{};
    for (int lane = 0; lane < kLanes; ++lane) {
      values[lane] = to_float(Base::template load<Half>(source + lane));
    }
    return values;
  }

  // Clamps, rounds to nearest with ties to even, and adds the zero point. NaN becomes `low`.
  static void narrow(const Floats (&values)[kBlockVectors], float low, float high,
                     int32_t zero_point, int8_t* target) {
    for (int v = 0; v < kBlockVectors; ++v) {
      const Floats clamped = smaller(larger(values[v], Base::splat(low)), Base::splat(high));
      const Ints steps = Base::nearest(clamped) + zero_point;
      Base::store(target + v * kLanes,
                  __builtin_convertvector(steps, typename VectorOf<int8_t, kLanes>::Type));
    }
  }

  static void narrow(Floats values, Half* target) {
    for (int lane = 0; lane < kLanes; ++lane) {
      Base::store(target + lane, to_half(values[lane]));
    }
  }

  // With a NaN, both give `right`.
  static Floats larger(Floats left, Floats right) { return left > right ? left : right; }
  static Floats smaller(Floats left, Floats right) { return left < right ? left : right; }

  // Each lane's x on the line that its index names.
  static Floats on_lines(const Line* lines, const int32_t* indices, Floats x) {
    Floats intercepts{};
    Floats slopes{};
    for (int lane = 0; lane < kLanes; ++lane) {
      intercepts[lane] = lines[indices[lane]].intercept;
      slopes[lane] = lines[indices[lane]].slope;
    }
    return intercepts + slopes * x;
  }

  // target[i] = table[indices[i]]
  template <typename Index>
  static void gather_bytes(const uint8_t* table, const Index* indices, uint8_t* target,
                           int64_t count) {
#pragma GCC unroll 8
    for (int64_t i = 0; i < count; ++i) {
      uint8_t entry = table[indices[i]];
      asm("" : "+r"(entry));  // Or the compiler builds vectors of them, which is slower.
      target[i] = entry;
    }
  }
  static void fetch_steps(const uint8_t* steps, const int32_t* places, uint8_t* target,
                          int64_t count) {
    gather_bytes(steps, places, target, count);
  }
  static void look_up(const uint8_t* table, const uint8_t* source, uint8_t* target, int64_t count) {
    gather_bytes(table, source, target, count);
  }

  static Floats multiply_add(Floats sums, Floats inputs, Floats weights) {
    return sums + inputs * weights;
  }

  // Weights of two int16 for each lane, in the order that multiply_add_pairs() wants.
  static Ints arrange_pairs(Shorts weights) { return reinterpret_cast<Ints>(weights); }

  // Each lane gains the products of its two weights and the two int16 inputs, which all lanes
  // share. The sums may wrap.
  static Ints multiply_add_pairs(Ints sums, Ints inputs, Ints weights) {
    constexpr int kBits = 16;
    const auto product = [&](int part) {
      return reinterpret_cast<Unsigned>(signed_part<kBits>(inputs, part) *
                                        signed_part<kBits>(weights, part));
    };
    return reinterpret_cast<Ints>(reinterpret_cast<Unsigned>(sums) + product(0) + product(1));
  }

  // Each lane gains the products of its four inputs and int8 weights. With a bias, the inputs are
  // uint8.
  static Ints multiply_add_bytes(Ints sums, Ints inputs, Ints weights) {
    constexpr int kBits = 8;
    auto total = reinterpret_cast<Unsigned>(sums);
    for (int byte = 0; byte < 4; ++byte) {
      const Ints input = signed_part<kBits>(inputs, byte) & (Isa::kByteBias != 0 ? UINT8_MAX : -1);
      total += reinterpret_cast<Unsigned>(input * signed_part<kBits>(weights, byte));
    }
    return reinterpret_cast<Ints>(total);
  }

  // Each lane gains the inputs in its own word, of the kind that int8 weights meet.
  static Ints add_up_words(Ints sums, Ints words) {
    constexpr int32_t kFourOnes = 0x01010101;
    constexpr int32_t kTwoOnes = 0x00010001;
    return Isa::kHasByteWords ? multiply_add_bytes(sums, words, Base::splat(kFourOnes))
                              : multiply_add_pairs(sums, words, Base::splat(kTwoOnes));
  }

  static int32_t total(Ints sums) {
    int32_t sum = 0;
    for (int lane = 0; lane < kLanes; ++lane) {
      sum += sums[lane];
    }
    return sum;
  }

 private:
  template <int kBits>
  static Ints signed_part(Ints words, int part) {
    constexpr int kOtherBits = 32 - kBits;
    const Unsigned at_top = reinterpret_cast<Unsigned>(words) << (kOtherBits - part * kBits);
    return reinterpret_cast<Ints>(at_top) >> kOtherBits;
  }
};

}  // namespace outcrop::kernels
