// The exponential function, and those that networks make of it. Each is right to about 1e-6.
#pragma once

#include "kernels/generic/vector.h"
#include "kernels/kernels.h"

namespace outcrop::kernels {

template <typename Isa>
class Curves {
 public:
  static void apply(Curve curve, float* values, int64_t count) {
    switch (curve) {
      case Curve::kErf: return apply_to_all<erf>(values, count);
      case Curve::kExp: return apply_to_all<exp>(values, count);
      case Curve::kGelu: return apply_to_all<gelu>(values, count);
      case Curve::kSigmoid: return apply_to_all<sigmoid>(values, count);
      case Curve::kSwish: return apply_to_all<swish>(values, count);
    }
  }

 private:
  using Floats = typename Isa::Floats;
  using Ints = typename Isa::Ints;
  using Unsigned = typename Isa::Unsigned;

  template <Floats (*kFunction)(Floats)>
  static void apply_to_all(float* values, int64_t count) {
    const int64_t rest = count % Isa::kLanes;
    float last[Isa::kLanes] = {};
    std::memcpy(last, values + count - rest, rest * sizeof(float));
    for (int64_t done = 0; done < count; done += Isa::kLanes) {
      float* vector = done < count - rest ? values + done : last;
      Isa::store(vector, kFunction(Isa::read_floats(vector)));
    }
    std::memcpy(values + count - rest, last, rest * sizeof(float));
  }

  // The highest power's factor comes first.
  template <size_t kCount>
  [[gnu::always_inline]] static Floats polynomial(const float (&factors)[kCount], Floats x) {
    Floats sum = Isa::splat(factors[0]);
#pragma GCC unroll 8
    for (size_t number = 1; number < kCount; ++number) {
      sum = sum * x + factors[number];
    }
    return sum;
  }

  // e^x = 2^n * e^r, with a whole n and a small r. Results below 1e-37 become 0.
  [[gnu::always_inline]] static Floats exp(Floats x) {
    constexpr float kLowest = -86;
    constexpr float kHighest = 89;  // Its result is infinite.
    constexpr float kLog2OfE = 1.44269504F;
    // ln 2 in two parts, of which the first gives exact products.
    constexpr float kLn2High = 0.693359375F;
    constexpr float kLn2Low = -2.12194440e-4F;
    // Twice Taylor's series, since 2^(n-1) exists for the highest n too.
    constexpr float kSeries[] = {2.0F / 720, 2.0F / 120, 2.0F / 24, 2.0F / 6, 1, 2, 2};
    constexpr uint32_t kExponentOfHalf = 126;
    constexpr int kFractionBits = 23;
    const Floats inside = Isa::smaller(Isa::splat(kHighest), Isa::larger(Isa::splat(kLowest), x));
    const Floats shifted = inside * kLog2OfE + Isa::kShifter;
    const Floats n = shifted - Isa::kShifter;
    const Floats r = (inside - n * kLn2High) - n * kLn2Low;
    const Unsigned power = (reinterpret_cast<Unsigned>(shifted) + kExponentOfHalf) << kFractionBits;
    const Floats result = polynomial(kSeries, r) * reinterpret_cast<Floats>(power);
    return x < kLowest ? Floats{} : result;
  }

  [[gnu::always_inline]] static Floats sigmoid(Floats x) { return 1 / (1 + exp(-x)); }
  [[gnu::always_inline]] static Floats swish(Floats x) { return x / (1 + exp(-x)); }

  static Floats absolute(Floats x) {
    return reinterpret_cast<Floats>(reinterpret_cast<Ints>(x) & INT32_MAX);
  }

  // 1 - erf(|x|), by formula 7.1.26 of Abramowitz and Stegun.
  [[gnu::always_inline]] static Floats tail(Floats x) {
    constexpr float kStretch = 0.3275911F;
    constexpr float kFactors[] = {1.061405429F, -1.453152027F, 1.421413741F, -0.284496736F,
                                  0.254829592F};
    const Floats t = 1 / (1 + kStretch * absolute(x));
    return polynomial(kFactors, t) * t * exp(-x * x);
  }

  // Near 0 the series takes over, where the difference from 1 would lose its digits.
  [[gnu::always_inline]] static Floats erf(Floats x) {
    constexpr float kSmall = 0.25F;
    constexpr float kSlope = 1.12837917F;
    constexpr float kSeries[] = {-kSlope / 42, kSlope / 10, -kSlope / 3, kSlope};
    const Floats size = 1 - tail(x);
    return absolute(x) < kSmall ? x * polynomial(kSeries, x * x) : x < 0 ? -size : size;
  }

  [[gnu::always_inline]] static Floats gelu(Floats x) {
    constexpr float kInverseRoot2 = 0.707106781F;
    constexpr float kHalf = 0.5F;
    const Floats share = kHalf * tail(x * kInverseRoot2);
    return x * (x < 0 ? share : 1 - share);
  }
};

}  // namespace outcrop::kernels
