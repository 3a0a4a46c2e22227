// The Transform kernel: the end of every convolution, and most conversions.
#pragma once

#include <type_traits>

#include "base/half.h"
#include "kernels/generic/vector.h"
#include "kernels/kernels.h"

namespace outcrop::kernels {

template <typename Isa>
class Transformer {
 public:
  static void run(const Transform& how, const void* source, const void* addend, void* target,
                  int64_t count) {
    switch (how.source) {
      case DataType::kInt8: return run_from<int8_t>(how, source, addend, target, count);
      case DataType::kUInt8: return run_from<uint8_t>(how, source, addend, target, count);
      case DataType::kInt32: return run_from<int32_t>(how, source, addend, target, count);
      case DataType::kFloat16: return run_from<Half>(how, source, addend, target, count);
      default: return run_from<float>(how, source, addend, target, count);
    }
  }

 private:
  using Floats = typename Isa::Floats;
  using Ints = typename Isa::Ints;
  static constexpr int kLanes = Isa::kLanes;
  static constexpr int kVectors = Isa::kBlockVectors;
  static constexpr int kBlock = kVectors * kLanes;
  static_assert(kBlock <= kLargestBlock);
  using Block = Floats[kVectors];

  template <typename Source>
  static void run_from(const Transform& how, const void* source, const void* addend, void* target,
                       int64_t count) {
    switch (how.target) {
      case DataType::kInt8: return run_as<Source, int8_t>(how, source, addend, target, count);
      case DataType::kFloat16: return run_as<Source, Half>(how, source, addend, target, count);
      default: return run_as<Source, float>(how, source, addend, target, count);
    }
  }

  // The last, partial block goes through whole ones on the stack.
  template <typename Source, typename Target>
  static void run_as(const Transform& how, const void* source_bytes, const void* addend_bytes,
                     void* target_bytes, int64_t count) {
    const auto* source = static_cast<const Source*>(source_bytes);
    const auto* addend = static_cast<const Target*>(addend_bytes);
    auto* target = static_cast<Target*>(target_bytes);
    const int64_t rest = count % kBlock;
    const int64_t whole = count - rest;
    run_blocks(how, 0, source, addend, target, whole);
    if (rest == 0) {
      return;
    }
    Source last_source[kBlock] = {};
    Target last_target[kBlock] = {};
    std::memcpy(last_source, source + whole, rest * sizeof(Source));
    if (addend != nullptr) {
      std::memcpy(last_target, addend + whole, rest * sizeof(Target));
      addend = last_target;
    }
    run_blocks(how, whole % how.period, last_source, addend, last_target, kBlock);
    std::memcpy(target + whole, last_target, rest * sizeof(Target));
  }

  // `how` is a copy, or each store of bytes would make the compiler read it again.
  template <typename Source, typename Target>
  [[gnu::noinline]] static void run_blocks(const Transform how, int64_t position,
                                           const Source* source, const Target* addend,
                                           Target* target, int64_t count) {
    for (int64_t done = 0; done < count; done += kBlock) {
      Block values;
      for (int v = 0; v < kVectors; ++v) {
        values[v] = vector(source + done, v);
      }
      if (how.bias != nullptr) {
        for (int v = 0; v < kVectors; ++v) {
          values[v] += vector(how.bias + position, v);
        }
      }
      for (int v = 0; v < kVectors; ++v) {
        values[v] *= vector(how.scale + position, v);
      }
      activate(how, position, values);
      if (addend != nullptr) {
        add(how, addend + done, values);
      }
      store(how, values, target + done);
      position += kBlock;
      position -= position >= how.period ? how.period : 0;
    }
  }

  template <typename Element>
  static Floats vector(const Element* block, int number) {
    const Element* address = block + number * kLanes;
    if constexpr (std::is_same_v<Element, float>) {
      return Isa::template load<Floats>(address);
    } else if constexpr (std::is_same_v<Element, int32_t>) {
      return Isa::to_floats(Isa::template load<Ints>(address));
    } else if constexpr (std::is_same_v<Element, Half>) {
      return Isa::widen(address);
    } else {
      return Isa::to_floats(Isa::widen(address));
    }
  }

  [[gnu::always_inline]] static void activate(const Transform& how, int64_t position,
                                              Block& values) {
    if (how.rounding_step != 0) {
      for (Floats& value : values) {
        value = rounded(value) * how.rounding_step;
      }
    }
    if (how.negative_slope != nullptr) {
      for (int v = 0; v < kVectors; ++v) {
        const Floats sloped = values[v] * vector(how.negative_slope + position, v);
        values[v] = reinterpret_cast<Ints>(values[v]) < 0 ? sloped : values[v];
      }
    }
    if (how.offset != nullptr) {
      for (int v = 0; v < kVectors; ++v) {
        values[v] += vector(how.offset + position, v);
      }
    }
    if (how.table.lines != nullptr) {
      for (Floats& value : values) {
        value = interpolate(how.table, value, how.rounding_step != 0 ? rounded(value) : value);
      }
    }
  }

  // Adding 1.5 * 2^23 pushes the fraction out, with ties to even. From 2^22 on, far beyond any
  // table, it is only close.
  static Floats rounded(Floats x) {
    constexpr float kShifter = 0x1.8p23F;
    return (x + kShifter) - kShifter;
  }

  // Segments meet at whole numbers, so the slow look-up need not wait for x to be rounded.
  static Floats interpolate(const Segments& table, Floats unrounded, Floats x) {
    const Floats position = unrounded * table.segments_per_unit + table.origin;
    // In this order NaN becomes 0.
    const Ints segment =
        Isa::truncate(Isa::smaller(Isa::larger(position, Floats{}), Isa::splat(table.last)));
    return Isa::on_lines(table.lines, segment, x);
  }

  template <typename Target>
  [[gnu::always_inline]] static void add(const Transform& how, const Target* addend,
                                         Block& values) {
    for (int v = 0; v < kVectors; ++v) {
      values[v] = clamp(values[v], how.low_before_addend, how.high_before_addend) +
                  (vector(addend, v) + how.addend_bias) * how.addend_scale;
    }
  }

  template <typename Target>
  [[gnu::always_inline]] static void store(const Transform& how, const Block& values,
                                           Target* target) {
    if constexpr (std::is_same_v<Target, int8_t>) {
      Isa::narrow(values, how.low, how.high, how.zero_point, target);
    } else {
      for (int v = 0; v < kVectors; ++v) {
        const Floats value = clamp(values[v], how.low, how.high);
        if constexpr (std::is_same_v<Target, Half>) {
          Isa::narrow(value, target + v * kLanes);
        } else {
          Isa::store(target + v * kLanes, value);
        }
      }
    }
  }

  static Floats clamp(Floats x, float low, float high) {
    return Isa::smaller(Isa::splat(high), Isa::larger(Isa::splat(low), x));
  }
};

}  // namespace outcrop::kernels
