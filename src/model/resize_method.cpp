#include "model/resize_method.h"

#include <algorithm>

#include "model/choice.h"

namespace outcrop {
namespace {

constexpr double kHalfPixel = 0.5;

}  // namespace

Result<ResizeMethod> ResizeMethod::read(const Attributes& attributes) {
  ResizeMethod method{};
  RETURN_IF_ERROR(read_choice<int>(attributes, "keep_aspect_ratio_policy", {"stretch"}).status());
  ASSIGN_OR_RETURN(
      method.interpolation.kind,
      read_choice<Interpolation::Kind>(attributes, "mode", {"nearest", "linear", "cubic"}));
  ASSIGN_OR_RETURN(method.coordinates,
                   read_choice<Coordinates>(
                       attributes, "coordinate_transformation_mode",
                       {"half_pixel", "pytorch_half_pixel", "half_pixel_symmetric", "asymmetric",
                        "tf_half_pixel_for_nn", "align_corners", "tf_crop_and_resize"}));
  ASSIGN_OR_RETURN(method.rounding,
                   read_choice<Rounding>(attributes, "nearest_mode",
                                         {"round_prefer_floor", "round_prefer_ceil", "floor",
                                          "ceil", "floor_up_ceil_down"}));
  method.interpolation.sharpness = attributes.real("cubic_coeff_a", Interpolation::kUsualSharpness);
  method.excludes_outside = attributes.flag("exclude_outside");
  method.antialiases = attributes.flag("antialias");
  return method;
}

double ResizeMethod::place_of(int64_t pixel, const Stretch& axis) const {
  const auto index = static_cast<double>(pixel);
  const auto source = static_cast<double>(axis.source);
  const double centre = (index + kHalfPixel) * source / axis.length;
  const double fraction = axis.target > 1 ? index / (axis.length - 1) : kHalfPixel;
  switch (coordinates) {
    case Coordinates::kPytorch: return axis.target > 1 ? centre - kHalfPixel : 0;
    case Coordinates::kSymmetric:
      return centre - kHalfPixel +
             source / 2 * (1 - static_cast<double>(axis.target) / axis.length);
    case Coordinates::kAsymmetric: return index * source / axis.length;
    case Coordinates::kTfNearest: return centre;
    case Coordinates::kCorners:
      return axis.target > 1 ? index * (source - 1) / (axis.length - 1) : 0;
    case Coordinates::kCrop:
      return (axis.region_start + fraction * (axis.region_end - axis.region_start)) * (source - 1);
    default: return centre - kHalfPixel;
  }
}

int64_t ResizeMethod::nearest_to(double place, const Stretch& axis) const {
  const auto rounded = [&] {
    switch (rounding) {
      case Rounding::kPreferFloor: return std::ceil(place - kHalfPixel);
      case Rounding::kPreferCeil: return std::floor(place + kHalfPixel);
      case Rounding::kFloor: return std::floor(place);
      case Rounding::kCeil: return std::ceil(place);
      default: return axis.scale() < 1 ? std::ceil(place) : std::floor(place);
    }
  };
  return std::clamp<int64_t>(static_cast<int64_t>(rounded()), 0, axis.source - 1);
}

double ResizeMethod::curve_scale(const Stretch& axis) const {
  return antialiases ? std::min(axis.scale(), 1.0) : 1;
}

int64_t ResizeMethod::tap_count(const Stretch& axis) const {
  const double reach = static_cast<double>(interpolation.reach()) / curve_scale(axis);
  return 2 * std::max<int64_t>(static_cast<int64_t>(std::ceil(reach)), 1);
}

void ResizeMethod::find_taps(int64_t pixel, const Stretch& axis, int64_t count,
                             ResizeTap* taps) const {
  const double place = place_of(pixel, axis);
  if (coordinates == Coordinates::kCrop &&
      !(place >= 0 && place <= static_cast<double>(axis.source - 1))) {
    taps[0] = {ResizeTap::kOutside, 1};
    return;
  }
  if (interpolation.kind == Interpolation::kNearest) {
    taps[0] = taps[1] = {static_cast<int32_t>(nearest_to(place, axis)), kHalfPixel};
    return;
  }
  const int64_t first = static_cast<int64_t>(std::floor(place)) - count / 2 + 1;
  const auto weight_of = [&](int64_t index) {
    const bool is_left_out = excludes_outside && (index < 0 || index >= axis.source);
    return is_left_out
               ? 0
               : interpolation.weight((place - static_cast<double>(index)) * curve_scale(axis));
  };
  double total = 0;
  for (int64_t tap = 0; tap < count; ++tap) {
    total += weight_of(first + tap);
  }
  for (int64_t tap = 0; tap < count; ++tap) {
    taps[tap] = {static_cast<int32_t>(std::clamp<int64_t>(first + tap, 0, axis.source - 1)),
                 static_cast<float>(weight_of(first + tap) / total)};
  }
}

}  // namespace outcrop
