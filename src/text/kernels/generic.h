// The kernels, for a file to compile with its own instruction set. They call no inline function of
// the standard library: the linker could pick that copy for a CPU without the instructions.
#pragma once

#include <cstring>
#include <type_traits>

#include "text/kernels/kernels.h"

namespace outcrop::text {

// `Isa` has a vector type `Floats`, and narrow(), which stores one as float16.
template <typename Isa>
class GenericKernels {
 public:
  static constexpr Kernels table() {
    return {normalise, gate,    softmax, add_weighted_rows, largest_magnitude,
            mix,       to_int8, to_half, add_scaled,        add_dequantised};
  }

 private:
  using Floats = typename Isa::Floats;
  static constexpr size_t kLanes = sizeof(Floats) / sizeof(float);
  // Floats near this are 1 apart, so adding it rounds, and leaves the integer in the low bits.
  static constexpr float kRounder = 0x1.8p23F;

  template <typename T>
  static T read(const void* bytes) {
    T value;
    std::memcpy(&value, bytes, sizeof(value));
    return value;
  }

  // Folds the values in each lane, and then the lanes. The compiler may not reorder that itself.
  template <typename Term, typename Combine>
  static float reduce(const float* values, size_t count, float start, Term term, Combine combine) {
    Floats lanes = Floats{} + start;
    for (; count >= kLanes; count -= kLanes, values += kLanes) {
      lanes = combine(lanes, term(read<Floats>(values)));
    }
    float result = start;
    for (size_t lane = 0; lane < kLanes; ++lane) {
      result = combine(result, float{lanes[lane]});
    }
    for (size_t index = 0; index < count; ++index) {
      result = combine(result, term(values[index]));
    }
    return result;
  }

  static constexpr auto kItself = [](auto value) { return value; };
  static constexpr auto kSquare = [](auto value) { return value * value; };
  static constexpr auto kSum = [](auto one, auto other) { return one + other; };
  static constexpr auto kLarger = [](auto one, auto other) { return one > other ? one : other; };

  // As 2^n * e^r, without a branch, so that loops over it vectorise. Its error is about 1e-6.
  static float exponential(float x) {
    constexpr float kLimit = 80;
    constexpr float kLn2 = 0.6931471806F;
    constexpr int kTaylorDegree = 6;
    constexpr uint32_t kExponentBias = 127;
    constexpr int kSignificandBits = 23;
    x = x < -kLimit ? -kLimit : x;
    x = x > kLimit ? kLimit : x;
    const float rounded = x * (1 / kLn2) + kRounder;
    const float rest = x - (rounded - kRounder) * kLn2;
    float series = 1;
#pragma GCC unroll 6
    for (int degree = kTaylorDegree; degree > 0; --degree) {
      series = 1 + series * (rest * (1.0F / degree));
    }
    const uint32_t power = (read<uint32_t>(&rounded) + kExponentBias) << kSignificandBits;
    return series * read<float>(&power);
  }

  static void normalise(const float* values, const float* gains, size_t count, float epsilon,
                        float* output) {
    const float mean_square = reduce(values, count, 0, kSquare, kSum) / count;
    const float scale = 1 / __builtin_sqrtf(mean_square + epsilon);
    for (size_t index = 0; index < count; ++index) {
      output[index] = values[index] * scale * gains[index];
    }
  }

  static void gate(const float* gates, const float* values, size_t count, float* output) {
    for (size_t index = 0; index < count; ++index) {
      output[index] = gates[index] / (1 + exponential(-gates[index])) * values[index];
    }
  }

  static void softmax(float* scores, size_t count, float scale) {
    // Keeps the least share, times a value, clear of the subnormal numbers, which are slow.
    constexpr float kLowestExponent = -40;
    const float highest = reduce(scores, count, scores[0], kItself, kLarger);
    for (size_t index = 0; index < count; ++index) {
      scores[index] = exponential(kLarger(kLowestExponent, (scores[index] - highest) * scale));
    }
    const float inverse = 1 / reduce(scores, count, 0, kItself, kSum);
    for (size_t index = 0; index < count; ++index) {
      scores[index] *= inverse;
    }
  }

  // The sums stay in kCount registers. The result is the first column that is left.
  template <typename Register, size_t kCount>
  static size_t add_strips(const float* weights, const float* rows, size_t count, size_t width,
                           size_t column, float* sums) {
    constexpr size_t kStep = std::is_same_v<Register, float> ? 1 : kLanes;
    for (; column + kCount * kStep <= width; column += kCount * kStep) {
      Register strip[kCount] = {};
      for (size_t row = 0; row < count; ++row) {
#pragma GCC unroll 8
        for (size_t part = 0; part < kCount; ++part) {
          strip[part] += weights[row] * read<Register>(rows + row * width + column + part * kStep);
        }
      }
#pragma GCC unroll 8
      for (size_t part = 0; part < kCount; ++part) {
        float* target = sums + column + part * kStep;
        const Register total = strip[part] + read<Register>(target);
        std::memcpy(target, &total, sizeof(total));
      }
    }
    return column;
  }

  static void add_weighted_rows(const float* weights, const float* rows, size_t count, size_t width,
                                float* sums) {
    constexpr size_t kSumsInFlight = 8;  // Hides the latency of two multipliers.
    size_t column = add_strips<Floats, kSumsInFlight>(weights, rows, count, width, 0, sums);
    column = add_strips<Floats, 1>(weights, rows, count, width, column, sums);
    add_strips<float, 1>(weights, rows, count, width, column, sums);
  }

  // Compares bits, which order as the magnitudes do: that vectorises, and a NaN wins.
  static float largest_magnitude(const float* values, size_t count) {
    int32_t largest = 0;
    for (size_t index = 0; index < count; ++index) {
      largest = kLarger(largest, read<int32_t>(values + index) & INT32_MAX);
    }
    return read<float>(&largest);
  }

  static void butterflies(float* __restrict one, float* __restrict other, size_t count) {
    for (size_t index = 0; index < count; ++index) {
      const float sum = one[index] + other[index];
      other[index] = one[index] - other[index];
      one[index] = sum;
    }
  }

  // It pairs values that lie far apart, so that every step is on whole vectors.
  static float mix(float* values, size_t count) {
    constexpr size_t kMostMixed = 64;
    constexpr size_t kShortestSpan = 4;
    size_t mixed = 1;
    for (; mixed < kMostMixed && count / mixed % (2 * kShortestSpan) == 0; mixed *= 2) {
      const size_t span = count / mixed / 2;
      for (size_t first = 0; first < count; first += 2 * span) {
        butterflies(values + first, values + first + span, span);
      }
    }
    return static_cast<float>(mixed);
  }

  static void to_int8(const float* values, size_t count, float factor, int8_t* levels) {
    for (size_t index = 0; index < count; ++index) {
      const float rounded = values[index] * factor + kRounder;
      levels[index] = static_cast<int8_t>(read<int32_t>(&rounded));
    }
  }

  static void to_half(const float* values, size_t count, float factor, uint16_t* halves) {
    for (size_t index = 0; index < count; index += kLanes) {
      Isa::narrow(read<Floats>(values + index) * factor, halves + index);
    }
  }

  static void add_scaled(const float* values, size_t count, float scale, float* sums) {
    for (size_t index = 0; index < count; ++index) {
      sums[index] += values[index] * scale;
    }
  }

  static void add_dequantised(const int32_t* values, const float* scales, size_t count, float scale,
                              float* sums) {
    for (size_t index = 0; index < count; ++index) {
      sums[index] += static_cast<float>(values[index]) * scale * scales[index];
    }
  }
};

}  // namespace outcrop::text
