// IEEE float16, in plain integer code, because armhf's compiler has no type for it by default.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>

namespace outcrop::text {

// Reads a T at any alignment.
template <typename T>
T load(const void* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(value));
  return value;
}

namespace half {

constexpr uint32_t kSign = 0x8000;
constexpr uint32_t kInfinity = 0x7c00;
constexpr uint32_t kSmallestNormal = 0x0400;
constexpr float kSubnormalStep = 0x1p-24F;
constexpr int kSignShift = 16;                       // From a float's sign bit to ours.
constexpr int kDroppedBits = 13;                     // Of a float's significand.
constexpr uint32_t kExponentGap = (127 - 15) << 23;  // Between the biases, in a float's bits.

}  // namespace half

inline float half_to_float(uint16_t bits) {
  const uint32_t magnitude = bits & ~half::kSign;
  const uint32_t widened = (magnitude << half::kDroppedBits) + half::kExponentGap;
  auto value = load<float>(&widened);
  if (magnitude < half::kSmallestNormal) {
    value = static_cast<float>(magnitude) * half::kSubnormalStep;
  } else if (magnitude >= half::kInfinity) {
    value = magnitude == half::kInfinity ? INFINITY : NAN;
  }
  return (bits & half::kSign) != 0 ? -value : value;
}

// Rounds to the nearest, ties to even. NaN and values that are too large become infinite.
inline uint16_t float_to_half(float value) {
  const uint32_t sign = (load<uint32_t>(&value) >> half::kSignShift) & half::kSign;
  const float magnitude = std::fabs(value);
  if (magnitude < half::kSmallestNormal * half::kSubnormalStep) {
    // Floats above one half are a subnormal's step apart, so the addition does the rounding.
    const float anchor = 0.5F;
    const float rounded = anchor + magnitude;
    return static_cast<uint16_t>(sign | (load<uint32_t>(&rounded) - load<uint32_t>(&anchor)));
  }
  constexpr uint32_t kJustUnderHalfAStep = (1U << (half::kDroppedBits - 1)) - 1;
  const uint32_t bits = load<uint32_t>(&magnitude) - half::kExponentGap;
  const uint32_t is_odd = (bits >> half::kDroppedBits) & 1;
  const uint32_t rounded = (bits + kJustUnderHalfAStep + is_odd) >> half::kDroppedBits;
  return static_cast<uint16_t>(sign | std::min(rounded, half::kInfinity));
}

}  // namespace outcrop::text
