// An instruction set in plain C++, for any CPU. It also says what the others' operations mean.
#pragma once

#include <cstdint>

#include "base/half.h"
#include "kernels/generic/vector.h"
#include "kernels/kernels.h"

namespace outcrop::kernels {

// The parameters let a test stand in for the shape of an instruction set that its CPU lacks.
template <int kLaneCount, int kRows, int kVectors, bool kByteWords>
struct PortableIsa : Vectors<PortableIsa<kLaneCount, kRows, kVectors, kByteWords>, kLaneCount> {
  using Base = Vectors<PortableIsa, kLaneCount>;
  using Base::kBlockVectors;
  using Base::kLanes;
  using typename Base::Floats;
  using typename Base::Ints;

  // A tile of sums is kTileRows pixels by kTileVectors vectors. It should fill the registers.
  static constexpr int kTileRows = kRows;
  static constexpr int kTileVectors = kVectors;
  static constexpr bool kHasByteWords = kByteWords;
  static constexpr bool kHasByteShuffle = false;

  // Reads one element for each lane.
  template <typename Byte>
  static Ints widen(const Byte* source) {
    return __builtin_convertvector(
        Base::template load<typename VectorOf<Byte, kLanes>::Type>(source), Ints);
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
    // Adding 1.5 * 2^23 pushes the fraction of a small value out, and leaves it in the low bits.
    const Floats shifter = Base::splat(0x1.8p23F);
    for (int v = 0; v < kBlockVectors; ++v) {
      const Floats clamped = smaller(larger(values[v], Base::splat(low)), Base::splat(high));
      const Ints steps = reinterpret_cast<Ints>(clamped + shifter) + zero_point;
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
  static Floats on_lines(const Line* lines, Ints indices, Floats x) {
    Floats intercepts{};
    Floats slopes{};
    for (int lane = 0; lane < kLanes; ++lane) {
      intercepts[lane] = lines[indices[lane]].intercept;
      slopes[lane] = lines[indices[lane]].slope;
    }
    return intercepts + slopes * x;
  }

  // Each lane holds two int16: an element of `first`, then one of `second`.
  static Ints pair_up(const int8_t* first, const int8_t* second) {
    return (widen(first) & UINT16_MAX) | (widen(second) * (UINT16_MAX + 1));
  }

  static Floats multiply_add(Floats sums, Floats inputs, Floats weights) {
    return sums + inputs * weights;
  }

  // Each lane gains the products of its two int16 inputs and weights.
  static Ints multiply_add_pairs(Ints sums, Ints inputs, Ints weights) {
    constexpr int kBits = 16;
    return sums + signed_part<kBits>(inputs, 0) * signed_part<kBits>(weights, 0) +
           signed_part<kBits>(inputs, 1) * signed_part<kBits>(weights, 1);
  }

  // Each lane gains the products of its four uint8 inputs and int8 weights.
  static Ints multiply_add_bytes(Ints sums, Ints inputs, Ints weights) {
    constexpr int kBits = 8;
    for (int byte = 0; byte < 4; ++byte) {
      sums += ((inputs >> (byte * kBits)) & UINT8_MAX) * signed_part<kBits>(weights, byte);
    }
    return sums;
  }

 private:
  template <int kBits>
  static Ints signed_part(Ints words, int part) {
    using Unsigned = typename VectorOf<uint32_t, kLanes>::Type;
    constexpr int kOtherBits = 32 - kBits;
    const Unsigned at_top = reinterpret_cast<Unsigned>(words) << (kOtherBits - part * kBits);
    return reinterpret_cast<Ints>(at_top) >> kOtherBits;
  }
};

}  // namespace outcrop::kernels
