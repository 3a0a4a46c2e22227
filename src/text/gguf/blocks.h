// The blocks of GGUF's encodings, laid out as in the file. A quantised value is a small integer
// level, times a scale, plus an offset.
#pragma once

#include <array>
#include <cstdint>

#include "text/base/half.h"

namespace outcrop::text::blocks {

constexpr int kByteBits = 8;
constexpr size_t kShortBlock = 32;
// A K-quant's block has groups of 16 or 32 values, whose scales are quantised in turn.
constexpr size_t kLongBlock = 256;

// Spreads fields of kBits bits over a byte each. A run of kRun bytes holds kRun fields in its
// lowest bits, the next kRun fields above them, and so on.
template <int kBits, size_t kRun, size_t kBytes>
auto unpack(const uint8_t (&bytes)[kBytes]) {
  constexpr size_t kFieldsInByte = kByteBits / kBits;
  std::array<uint8_t, kBytes * kFieldsInByte> fields;
  for (size_t run = 0; run < fields.size() / kRun; ++run) {
    const uint8_t* source = bytes + run / kFieldsInByte * kRun;
    const size_t shift = run % kFieldsInByte * kBits;
    for (size_t index = 0; index < kRun; ++index) {
      fields[run * kRun + index] = (source[index] >> shift) & ((1 << kBits) - 1);
    }
  }
  return fields;
}

// Fields whose lowest kLowBits bits are stored apart from the others.
template <int kLowBits, size_t kCount>
auto join(std::array<uint8_t, kCount> low, const std::array<uint8_t, kCount>& high) {
  for (size_t index = 0; index < kCount; ++index) {
    low[index] |= high[index] << kLowBits;
  }
  return low;
}

struct Scaling {
  float scale;
  float offset;

  // For levels of so many bits, whose middle one stands for 0.
  static Scaling centred(float scale, int bits) { return {scale, -scale * (1 << (bits - 1))}; }
};

// `scaling_of` takes the number of a group of kGroup values.
template <size_t kGroup, typename Level, size_t kCount, typename ScalingOf>
void scale_groups(const std::array<Level, kCount>& levels, float* values, ScalingOf scaling_of) {
  for (size_t group = 0; group < kCount / kGroup; ++group) {
    const Scaling scaling = scaling_of(group);
    for (size_t index = 0; index < kGroup; ++index) {
      const size_t place = group * kGroup + index;
      values[place] = levels[place] * scaling.scale + scaling.offset;
    }
  }
}

template <typename Level, size_t kCount>
void scale_all(const std::array<Level, kCount>& levels, Scaling scaling, float* values) {
  scale_groups<kCount>(levels, values, [scaling](size_t /*group*/) { return scaling; });
}

struct F32 {
  static constexpr size_t kValues = 1;
  float value;

  void decode(float* values) const { *values = value; }
};

struct F16 {
  static constexpr size_t kValues = 1;
  uint16_t bits;

  operator float() const { return half_to_float(bits); }
  void decode(float* values) const { *values = *this; }
};

// A float's upper half.
struct Bf16 {
  static constexpr size_t kValues = 1;
  uint16_t bits;

  void decode(float* values) const {
    const uint32_t widened = uint32_t{bits} << (sizeof(bits) * kByteBits);
    *values = load<float>(&widened);
  }
};

struct Q8 {
  static constexpr size_t kValues = kShortBlock;
  F16 scale;
  std::array<int8_t, kValues> levels;

  void decode(float* values) const { scale_all(levels, {scale, 0}, values); }
};

struct Q4 {
  static constexpr size_t kValues = kShortBlock;
  F16 scale;
  uint8_t levels[kValues / 2];

  void decode(float* values) const {
    scale_all(unpack<4, 16>(levels), Scaling::centred(scale, 4), values);
  }
};

struct Q4Min {
  static constexpr size_t kValues = kShortBlock;
  F16 scale;
  F16 minimum;
  uint8_t levels[kValues / 2];

  void decode(float* values) const { scale_all(unpack<4, 16>(levels), {scale, minimum}, values); }
};

struct Q5 {
  static constexpr size_t kValues = kShortBlock;
  F16 scale;
  uint8_t high[kValues / 8];
  uint8_t low[kValues / 2];

  void decode(float* values) const {
    scale_all(join<4>(unpack<4, 16>(low), unpack<1, 1>(high)), Scaling::centred(scale, 5), values);
  }
};

struct Q5Min {
  static constexpr size_t kValues = kShortBlock;
  F16 scale;
  F16 minimum;
  uint8_t high[kValues / 8];
  uint8_t low[kValues / 2];

  void decode(float* values) const {
    scale_all(join<4>(unpack<4, 16>(low), unpack<1, 1>(high)), {scale, minimum}, values);
  }
};

struct Q2K {
  static constexpr size_t kValues = kLongBlock;
  static constexpr size_t kGroup = 16;
  static constexpr size_t kGroups = kValues / kGroup;
  uint8_t scales_and_minima[kGroups];
  uint8_t levels[kValues / 4];
  F16 scale_step;
  F16 minimum_step;

  void decode(float* values) const {
    const auto steps = unpack<4, kGroups>(scales_and_minima);
    scale_groups<kGroup>(unpack<2, 32>(levels), values, [&](size_t group) {
      return Scaling{scale_step * steps[group], -minimum_step * steps[kGroups + group]};
    });
  }
};

struct Q3K {
  static constexpr size_t kValues = kLongBlock;
  static constexpr size_t kGroup = 16;
  static constexpr int kZeroScale = 32;
  uint8_t high[kValues / 8];
  uint8_t low[kValues / 4];
  uint8_t low_scales[kValues / kGroup / 2];
  uint8_t high_scales[kValues / kGroup / 4];
  F16 scale_step;

  void decode(float* values) const {
    const auto scales = join<4>(unpack<4, 8>(low_scales), unpack<2, 4>(high_scales));
    const auto levels = join<2>(unpack<2, 32>(low), unpack<1, 32>(high));
    scale_groups<kGroup>(levels, values, [&](size_t group) {
      return Scaling::centred(scale_step * (scales[group] - kZeroScale), 3);
    });
  }
};

// Eight scales and eight minima of six bits. The first four of each fill the low bits of a byte.
// The others have four bits in `later`, and two at the top of those bytes.
struct SixBitScales {
  static constexpr size_t kGroup = 32;
  static constexpr size_t kEarlyGroups = 4;
  F16 scale_step;
  F16 minimum_step;
  uint8_t scales[kEarlyGroups];
  uint8_t minima[kEarlyGroups];
  uint8_t later[kEarlyGroups];

  Scaling operator()(size_t group) const {
    const size_t place = group % kEarlyGroups;
    const auto six_bits = [group](uint8_t early, int nibble) {
      return group < kEarlyGroups ? early & 0x3F : (early >> 6) << 4 | nibble;
    };
    return {scale_step * six_bits(scales[place], later[place] & 0x0F),
            -minimum_step * six_bits(minima[place], later[place] >> 4)};
  }
};

struct Q4K {
  static constexpr size_t kValues = kLongBlock;
  SixBitScales scales;
  uint8_t levels[kValues / 2];

  void decode(float* values) const {
    scale_groups<SixBitScales::kGroup>(unpack<4, 32>(levels), values, scales);
  }
};

struct Q5K {
  static constexpr size_t kValues = kLongBlock;
  SixBitScales scales;
  uint8_t high[kValues / 8];
  uint8_t low[kValues / 2];

  void decode(float* values) const {
    const auto levels = join<4>(unpack<4, 32>(low), unpack<1, 32>(high));
    scale_groups<SixBitScales::kGroup>(levels, values, scales);
  }
};

struct Q6K {
  static constexpr size_t kValues = kLongBlock;
  static constexpr size_t kGroup = 16;
  uint8_t low[kValues / 2];
  uint8_t high[kValues / 4];
  int8_t scales[kValues / kGroup];
  F16 scale_step;

  void decode(float* values) const {
    const auto levels = join<4>(unpack<4, 64>(low), unpack<2, 32>(high));
    scale_groups<kGroup>(levels, values, [&](size_t group) {
      return Scaling::centred(scale_step * scales[group], 6);
    });
  }
};

}  // namespace outcrop::text::blocks
