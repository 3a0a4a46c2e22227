// NEON, for 32 and 64 bits. portable/isa.h says what each operation means.
#pragma once

#include <arm_neon.h>

#include "kernels/portable/isa.h"

namespace outcrop::kernels {

template <typename Isa>
struct NeonIsa : PortableIsa<Isa, 4> {
  using Base = PortableIsa<Isa, 4>;
  using Base::kBlockVectors;
  using typename Base::Floats;
  using typename Base::Ints;
  using typename Base::Shorts;

  // There are 32 registers with 64 bits, and else 16.
  static constexpr bool kIs64Bit = sizeof(void*) == sizeof(uint64_t);
  static constexpr int kTileSums = kIs64Bit ? 24 : 8;
  static constexpr int kTileVectors = kIs64Bit ? 4 : 2;

  static float32x4_t raw(Floats values) { return reinterpret_cast<float32x4_t>(values); }
  static int32x4_t raw(Ints values) { return reinterpret_cast<int32x4_t>(values); }
  static int16x8_t shorts(Ints words) { return reinterpret_cast<int16x8_t>(words); }
  static Ints ints(int32x4_t values) { return reinterpret_cast<Ints>(values); }

  static Ints widen(const int8_t* source) {
    const int8x8_t bytes = vreinterpret_s8_s32(vdup_n_s32(Base::template load<int32_t>(source)));
    return ints(vmovl_s16(vget_low_s16(vmovl_s8(bytes))));
  }
  static Ints widen(const uint8_t* source) {
    const uint8x8_t bytes = vreinterpret_u8_u32(vdup_n_u32(Base::template load<uint32_t>(source)));
    return reinterpret_cast<Ints>(vmovl_u16(vget_low_u16(vmovl_u8(bytes))));
  }
  static Floats widen(const Half* source) {
    return reinterpret_cast<Floats>(vcvt_f32_f16(Base::template load<float16x4_t>(source)));
  }
  static Shorts widen_pairs(const uint8_t* source) {
    return reinterpret_cast<Shorts>(vmovl_s8(Base::template load<int8x8_t>(source)));
  }

  // After the clamping, the low byte of each lane is all that counts.
  static void narrow(const Floats (&values)[kBlockVectors], float low, float high,
                     int32_t zero_point, int8_t* target) {
    const auto four = [&](int v) {
      const Floats clamped =
          Base::smaller(Base::larger(values[v], Base::splat(low)), Base::splat(high));
      return vmovn_s32(reinterpret_cast<int32x4_t>(clamped + Base::kShifter));
    };
    const auto eight = [&](int v) { return vmovn_s16(vcombine_s16(four(v), four(v + 1))); };
    vst1q_s8(target, vaddq_s8(vcombine_s8(eight(0), eight(2)),
                              vdupq_n_s8(static_cast<int8_t>(zero_point))));
  }
  static void narrow(Floats values, Half* target) {
    Base::store(target, vcvt_f16_f32(raw(values)));
  }

  static Floats multiply_add(Floats sums, Floats inputs, Floats weights) {
    return reinterpret_cast<Floats>(vfmaq_f32(raw(sums), raw(weights), raw(inputs)));
  }

  // The lanes' first weights, and then their second ones.
  static Ints arrange_pairs(Shorts weights) {
    const auto both = reinterpret_cast<int16x8_t>(weights);
    const int16x4x2_t apart = vuzp_s16(vget_low_s16(both), vget_high_s16(both));
    return reinterpret_cast<Ints>(vcombine_s16(apart.val[0], apart.val[1]));
  }
  static Ints multiply_add_pairs(Ints sums, Ints inputs, Ints weights) {
    const int16x4_t pair = vget_low_s16(shorts(inputs));
    const int32x4_t first = vmlal_lane_s16(raw(sums), vget_low_s16(shorts(weights)), pair, 0);
    return ints(vmlal_lane_s16(first, vget_high_s16(shorts(weights)), pair, 1));
  }
  static Ints add_up_words(Ints sums, Ints words) {
    return ints(vpadalq_s16(raw(sums), shorts(words)));
  }

#if defined(__aarch64__)
  static int32_t total(Ints sums) { return vaddvq_s32(raw(sums)); }

  // One instruction looks up in a quarter of the table, and keeps the bytes of other indices.
  static void look_up(const uint8_t* table, const uint8_t* source, uint8_t* target, int64_t count) {
    constexpr int kQuarters = 4;
    uint8x16x4_t quarters[kQuarters];
    std::memcpy(quarters, table, sizeof(quarters));
    int64_t done = 0;
    for (; done + Base::kVectorBytes <= count; done += Base::kVectorBytes) {
      uint8x16_t indices = vld1q_u8(source + done);
      uint8x16_t result = indices;
      for (const uint8x16x4_t& quarter : quarters) {
        result = vqtbx4q_u8(result, quarter, indices);
        indices = vsubq_u8(indices, vdupq_n_u8(sizeof(quarter)));
      }
      vst1q_u8(target + done, result);
    }
    Base::gather_bytes(table, source + done, target + done, count - done);
  }
#endif
};

}  // namespace outcrop::kernels
