// What ONNX's Resize means along one axis, apart from any tensor.
#pragma once

#include <cmath>
#include <cstdint>
#include <string_view>

#include "base/status.h"
#include "model/attributes.h"

namespace outcrop {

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

// One axis, before and after.
struct Stretch {
  int64_t source;
  int64_t target;
  double length;  // The target before it was rounded down to whole pixels.
  double region_start = 0;
  double region_end = 1;

  double scale() const { return length / static_cast<double>(source); }

  // False if that scale would give another size.
  bool take_scale(float factor) {
    const float product = factor * static_cast<float>(source);
    if (std::floor(product) != static_cast<float>(target)) {
      return false;
    }
    length = product;
    return true;
  }
};

struct ResizeTap {
  // As the first tap's index: the pixel has the extrapolation value.
  static constexpr int32_t kOutside = -1;

  int32_t index = 0;
  float weight = 0;
};

struct ResizeMethod {
  enum class Coordinates { kHalf, kPytorch, kSymmetric, kAsymmetric, kTfNearest, kCorners, kCrop };
  enum class Rounding { kPreferFloor, kPreferCeil, kFloor, kCeil, kBeforeOpset11 };

  static constexpr std::string_view kAttributes =
      "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside "
      "extrapolation_value keep_aspect_ratio_policy mode nearest_mode";

  static Result<ResizeMethod> read(const Attributes& attributes);

  Interpolation interpolation;
  Coordinates coordinates;
  Rounding rounding;
  bool excludes_outside;
  bool antialiases;

  bool crops() const { return coordinates == Coordinates::kCrop; }
  // Where a pixel of the target lies among the source's.
  double place_of(int64_t pixel, const Stretch& axis) const;
  int64_t nearest_to(double place, const Stretch& axis) const;
  // Against aliasing, the curve widens as the axis shrinks.
  double curve_scale(const Stretch& axis) const;
  // Always even.
  int64_t tap_count(const Stretch& axis) const;
  void find_taps(int64_t pixel, const Stretch& axis, int64_t count, ResizeTap* taps) const;
};

}  // namespace outcrop
