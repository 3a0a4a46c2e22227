#pragma once

#include <cmath>
#include <cstdint>

namespace outcrop::emulator {

// How a value between pixels comes from those around it, along one axis.
struct Interpolation {
  // The numbers are the pixels that count on each side.
  enum Kind { kNearest = 0, kLinear = 1, kCubic = 2 };
  static constexpr double kUsualSharpness = -0.75;

  Kind kind = kNearest;
  double sharpness = kUsualSharpness;  // The slope of the cubic curve at a distance of 1.

  int64_t reach() const { return kind; }

  // The cubic curve is Keys's.
  double weight(double offset) const {
    const double distance = std::abs(offset);
    if (kind == kNearest) {
      return 1;
    }
    if (distance >= static_cast<double>(reach())) {
      return 0;
    }
    if (kind == kLinear) {
      return 1 - distance;
    }
    if (distance > 1) {
      return sharpness * (distance - 1) * (distance - 2) * (distance - 2);
    }
    return ((sharpness + 2) * distance - (sharpness + 3)) * distance * distance + 1;
  }
};

}  // namespace outcrop::emulator
