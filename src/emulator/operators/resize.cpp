// Resize, which changes one axis after another.
#include <algorithm>
#include <cmath>

#include "emulator/operators.h"
#include "emulator/operators/along_axis.h"
#include "emulator/operators/interpolation.h"

namespace outcrop::emulator {
namespace {

enum Operand : size_t { kData, kRegion, kScales, kSizes };

constexpr double kHalfPixel = 0.5;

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

struct Method {
  enum class Coordinates { kHalf, kPytorch, kSymmetric, kAsymmetric, kTfNearest, kCorners, kCrop };
  enum class Rounding { kPreferFloor, kPreferCeil, kFloor, kCeil, kBeforeOpset11 };

  Interpolation interpolation;
  Coordinates coordinates;
  Rounding rounding;
  bool excludes_outside;
  bool antialiases;

  // Where a pixel of the target lies among the source's.
  double place_of(int64_t pixel, const Stretch& axis) const {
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
        return (axis.region_start + fraction * (axis.region_end - axis.region_start)) *
               (source - 1);
      default: return centre - kHalfPixel;
    }
  }

  int64_t nearest_to(double place, const Stretch& axis) const {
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

  // Against aliasing, the curve widens as the axis shrinks.
  double curve_scale(const Stretch& axis) const {
    return antialiases ? std::min(axis.scale(), 1.0) : 1;
  }
  int64_t tap_count(const Stretch& axis) const {
    const double reach = static_cast<double>(interpolation.reach()) / curve_scale(axis);
    return 2 * std::max<int64_t>(static_cast<int64_t>(std::ceil(reach)), 1);
  }

  void find_taps(int64_t pixel, const Stretch& axis, int64_t count, Tap* taps) const {
    const double place = place_of(pixel, axis);
    if (coordinates == Coordinates::kCrop &&
        !(place >= 0 && place <= static_cast<double>(axis.source - 1))) {
      taps[0] = {kFillIndex, 1};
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
};

Result<Method> read_method(const Operation& operation) {
  const Attributes& attributes = operation.attributes();
  Method method{};
  RETURN_IF_ERROR(operation.choice<int>("keep_aspect_ratio_policy", {"stretch"}).status());
  ASSIGN_OR_RETURN(method.interpolation.kind,
                   operation.choice<Interpolation::Kind>("mode", {"nearest", "linear", "cubic"}));
  ASSIGN_OR_RETURN(method.coordinates,
                   operation.choice<Method::Coordinates>(
                       "coordinate_transformation_mode",
                       {"half_pixel", "pytorch_half_pixel", "half_pixel_symmetric", "asymmetric",
                        "tf_half_pixel_for_nn", "align_corners", "tf_crop_and_resize"}));
  ASSIGN_OR_RETURN(method.rounding, operation.choice<Method::Rounding>(
                                        "nearest_mode", {"round_prefer_floor", "round_prefer_ceil",
                                                         "floor", "ceil", "floor_up_ceil_down"}));
  method.interpolation.sharpness = attributes.real("cubic_coeff_a", Interpolation::kUsualSharpness);
  method.excludes_outside = attributes.flag("exclude_outside");
  method.antialiases = attributes.flag("antialias");
  return method;
}

// A step of each run works out the taps, since the scales and the region may be inputs. This axis
// is number `entry` of the `entries` that those operands speak of.
Value emit_taps(const Operation& operation, const Method& method, Stretch planned, size_t entry,
                size_t entries) {
  Planner& planner = operation.planner();
  // A Tap is as large as an int64.
  static_assert(sizeof(Tap) == sizeof(int64_t));
  Value taps = planner.temporary({planned.target, method.tap_count(planned)}, kIntegerValues,
                                 Layout::kRowMajor);
  const bool reads_scales = !operation.are_constant({kScales});
  const bool crops = method.coordinates == Method::Coordinates::kCrop;
  const Value scales = reads_scales ? operation.real_operand(kScales, Layout::kRowMajor) : taps;
  const Value region = crops ? operation.real_operand(kRegion, Layout::kRowMajor) : taps;
  planner.emit({scales, region, taps}, [=](const Frame& frame) {
    Stretch axis = planned;
    if (reads_scales && !axis.take_scale(frame.at<float>(scales.buffer)[entry])) {
      frame.fail(kOtherShape);
    }
    if (crops) {
      axis.region_start = frame.at<float>(region.buffer)[entry];
      axis.region_end = frame.at<float>(region.buffer)[entries + entry];
    }
    const int64_t count = taps.shape[1];
    for (int64_t pixel = 0; pixel < axis.target; ++pixel) {
      method.find_taps(pixel, axis, count, frame.at<Tap>(taps.buffer) + pixel * count);
    }
  });
  return taps;
}

Value resize_axis(const Operation& operation, const Method& method, const Value& value, size_t axis,
                  size_t entry, size_t entries) {
  Planner& planner = operation.planner();
  const int64_t target = operation.output().shape[axis];
  Stretch stretch = {value.shape[axis], target, static_cast<double>(target)};
  // In a .rknn file the ratio is that of the two shapes.
  if (operation.attributes().origin() == Attributes::Origin::kOnnx &&
      operation.has_input(kScales) && !operation.has_input(kSizes)) {
    const std::vector<double> scales = operation.input(kScales).real_values();
    stretch.take_scale(scales.size() == entries ? static_cast<float>(scales[entry]) : 0);
  }
  const bool is_fixed =
      operation.are_constant({kScales}) && method.coordinates != Method::Coordinates::kCrop;
  if (is_fixed && stretch.scale() == 1) {
    return value;
  }
  if (is_fixed && method.interpolation.kind == Interpolation::kNearest) {
    std::vector<int64_t> indices(target);
    for (int64_t pixel = 0; pixel < target; ++pixel) {
      indices[pixel] = method.nearest_to(method.place_of(pixel, stretch), stretch);
    }
    return take_slices(planner, value, axis, std::move(indices));
  }
  const Value taps = emit_taps(operation, method, stretch, entry, entries);
  return blend_slices(planner, planner.in_encoding(operation.as_reals(value), kRealValues), axis,
                      taps,
                      static_cast<float>(operation.attributes().real("extrapolation_value", 0)));
}

Status plan_resize(const Operation& operation) {
  ASSIGN_OR_RETURN(const Method method, read_method(operation));
  const Shape& shape = operation.output().shape;
  std::vector<int64_t> axes = operation.attributes().integers("axes", axis_range(0, shape.size()));
  Shape sizes;
  for (int64_t& axis : axes) {
    ASSIGN_OR_RETURN(axis, resolve_axis(axis, shape));
    sizes.push_back(shape[axis]);
  }
  const auto has = [&](size_t number, size_t count) {
    return operation.has_input(number) &&
           static_cast<size_t>(operation.input(number).count()) == count;
  };
  if (operation.input(kData).shape.size() != shape.size() ||
      (!operation.are_constant({kScales}) && !has(kScales, axes.size())) ||
      (method.coordinates == Method::Coordinates::kCrop && !has(kRegion, 2 * axes.size()))) {
    return operation.shape_mismatch();
  }
  RETURN_IF_ERROR(operation.verify(kSizes, sizes.size(), [=](const int64_t* given) {
    return std::equal(sizes.begin(), sizes.end(), given);
  }));
  // Encoding first converts the fewest elements, and the last axis first copies the longest slices.
  Value value = operation.operand(kData);
  if (method.interpolation.kind == Interpolation::kNearest) {
    value = operation.planner().in_encoding(value, operation.output().encoding);
  }
  for (size_t entry = axes.size(); entry-- > 0;) {
    value = resize_axis(operation, method, value, axes[entry], entry, axes.size());
  }
  RETURN_IF_ERROR(operation.expect_shape(value.shape));
  operation.define(value);
  return Status::ok();
}

}  // namespace

OperatorTable resize_operators() {
  return {{"Resize", 1, plan_resize, Computes::kRealsOrIntegers,
           "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside "
           "extrapolation_value keep_aspect_ratio_policy mode nearest_mode"}};
}

}  // namespace outcrop::emulator
