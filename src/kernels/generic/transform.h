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
  static void run(const Transform& how, int64_t first_channel, const void* source,
                  const void* addend, void* target, int64_t count) {
    const Arrays arrays = {first_channel, source, addend, target, count};
    switch (how.source) {
      case DataType::kInt8: return run_from<int8_t>(how, arrays);
      case DataType::kUInt8: return run_from<uint8_t>(how, arrays);
      case DataType::kInt32: return run_from<int32_t>(how, arrays);
      case DataType::kFloat16: return run_from<Half>(how, arrays);
      default: return run_from<float>(how, arrays);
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

  struct Arrays {
    int64_t position;
    const void* source;
    const void* addend;
    void* target;
    int64_t count;
  };

  template <typename Source>
  static void run_from(const Transform& how, const Arrays& arrays) {
    if constexpr (sizeof(Source) == kWordBytes) {
      if (how.steps != nullptr) {
        return run_through_steps<Source>(how, arrays);
      }
    }
    switch (how.target) {
      case DataType::kInt8: return run_as<Source, int8_t>(how, arrays);
      case DataType::kFloat16: return run_as<Source, Half>(how, arrays);
      default: return run_as<Source, float>(how, arrays);
    }
  }

  // First the places of many results, and then one load for each. A gather is no faster.
  template <typename Source>
  static void run_through_steps(const Transform& how, Arrays arrays) {
    constexpr int64_t kPart = 512;
    const auto* source = static_cast<const Source*>(arrays.source);
    auto* target = static_cast<uint8_t*>(arrays.target);
    for (int64_t done = 0; done < arrays.count; done += kPart) {
      alignas(Floats) int32_t places[kPart];
      const int64_t count = arrays.count - done < kPart ? arrays.count - done : kPart;
      run_as<Source, int32_t>(how, {arrays.position, source + done, nullptr, places, count});
      Isa::fetch_steps(how.steps, places, target + done, count);
      arrays.position = (arrays.position + kPart) % how.period;
    }
  }

  // The last, partial block goes through whole ones on the stack.
  template <typename Source, typename Target>
  static void run_as(const Transform& how, const Arrays& arrays) {
    const auto* source = static_cast<const Source*>(arrays.source);
    const auto* addend = static_cast<const Target*>(arrays.addend);
    auto* target = static_cast<Target*>(arrays.target);
    const int64_t rest = arrays.count % kBlock;
    const int64_t whole = arrays.count - rest;
    const int64_t position = run_blocks(how, arrays.position, source, addend, target, whole);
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
    run_blocks(how, position, last_source, addend, last_target, kBlock);
    std::memcpy(target + whole, last_target, rest * sizeof(Target));
  }

  // Returns the next position. `how` is a copy, or each store of bytes would make the compiler read
  // it again.
  template <typename Source, typename Target>
  [[gnu::noinline]] static int64_t run_blocks(const Transform& given, int64_t position,
                                              const Source* source, const Target* addend,
                                              Target* target, int64_t count) {
    const Transform how = given;
    const bool is_bent = how.rounding_step != 0 || how.negative_slope != nullptr ||
                         how.offset != nullptr || how.table.lines != nullptr;
    const auto run_all = [&](auto finish) __attribute__((always_inline)) {
      for (int64_t done = 0; done < count; done += kBlock) {
        Block values;
        scale(how, position, source + done, values);
        finish(done, values);
        store(how, values, target + done);
        position += kBlock;
        position -= position >= how.period ? how.period : 0;
      }
    };
    // The usual cases have loops of their own, whose constants all stay in registers.
    constexpr bool kMakesPlaces = std::is_same_v<Target, int32_t>;
    constexpr bool kOftenAdds =
        !kMakesPlaces && (std::is_same_v<Source, Target> ||
                          (sizeof(Source) == kWordBytes && sizeof(Target) < kWordBytes));
    if (kMakesPlaces) {
      run_all([&](int64_t /*done*/, Block& values) { bend(how, position, values); });
    } else if (!is_bent && addend == nullptr) {
      run_all([](int64_t /*done*/, Block& /*values*/) {});
    } else if (kOftenAdds && !is_bent) {
      run_all([&](int64_t done, Block& values) { add(how, addend + done, values); });
    } else {
      run_all([&](int64_t done, Block& values) {
        bend(how, position, values);
        if (how.table.lines != nullptr) {
          interpolate(how.table, how.rounding_step != 0, values);
        }
        if (addend != nullptr) {
          add(how, addend + done, values);
        }
      });
    }
    return position;
  }

  template <typename Element>
  static Floats vector(const Element* block, int number) {
    return Isa::read_floats(block + number * kLanes);
  }

  template <typename Source>
  [[gnu::always_inline]] static void scale(const Transform& how, int64_t position,
                                           const Source* source, Block& values) {
    for (int v = 0; v < kVectors; ++v) {
      values[v] = vector(source, v);
    }
    if (how.bias != nullptr) {
      for (int v = 0; v < kVectors; ++v) {
        values[v] += vector(how.bias + position, v);
      }
    }
    for (int v = 0; v < kVectors; ++v) {
      values[v] *= vector(how.scale + position, v);
    }
  }

  [[gnu::always_inline]] static void bend(const Transform& how, int64_t position, Block& values) {
    if (how.rounding_step != 0) {
      for (Floats& value : values) {
        value = Isa::rounded(value) * how.rounding_step;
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
  }

  [[gnu::always_inline]] static void interpolate(const Segments& table, bool rounds,
                                                 Block& values) {
    int32_t segments[kVectors][kLanes];
    for (int v = 0; v < kVectors; ++v) {
      const Floats position = values[v] * table.segments_per_unit + table.origin;
      // In this order NaN becomes 0.
      const Floats inside = Isa::smaller(Isa::larger(position, Floats{}), Isa::splat(table.last));
      Isa::store(segments[v], Isa::truncate(inside));
    }
    // Loads fetch the lanes more cheaply than shuffles, which the compiler would choose.
    asm("" : "+m"(segments));
    for (int v = 0; v < kVectors; ++v) {
      values[v] =
          Isa::on_lines(table.lines, segments[v], rounds ? Isa::rounded(values[v]) : values[v]);
    }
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
        } else if constexpr (std::is_same_v<Target, int32_t>) {
          // In this order NaN becomes `low`.
          const Floats above = Isa::larger(values[v], Isa::splat(how.low));
          const Ints whole = Isa::nearest(Isa::smaller(above, Isa::splat(how.high)));
          Isa::store(target + v * kLanes, whole - static_cast<int32_t>(how.low));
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
