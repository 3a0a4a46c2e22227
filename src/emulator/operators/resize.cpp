// Resize, which changes one axis after another.
#include <algorithm>

#include "emulator/operators.h"
#include "emulator/operators/along_axis.h"
#include "model/resize_method.h"

namespace outcrop::emulator {
namespace {

enum Operand : size_t { kData, kRegion, kScales, kSizes };

// A step of each run works out the taps, since the scales and the region may be inputs. This axis
// is number `entry` of the `entries` that those operands speak of.
Value emit_taps(const Operation& operation, const ResizeMethod& method, Stretch planned,
                size_t entry, size_t entries) {
  Planner& planner = operation.planner();
  // A Tap is as large as an int64.
  static_assert(sizeof(Tap) == sizeof(int64_t));
  Value taps = planner.temporary({planned.target, method.tap_count(planned)}, kIntegerValues,
                                 Layout::kRowMajor);
  const bool reads_scales = !operation.are_constant({kScales});
  const bool crops = method.crops();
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

Value resize_axis(const Operation& operation, const ResizeMethod& method, const Value& value,
                  size_t axis, size_t entry, size_t entries) {
  Planner& planner = operation.planner();
  const int64_t target = operation.output().shape[axis];
  Stretch stretch = {value.shape[axis], target, static_cast<double>(target)};
  // In a .rknn file the ratio is that of the two shapes.
  if (operation.attributes().origin() == Attributes::Origin::kOnnx &&
      operation.has_input(kScales) && !operation.has_input(kSizes)) {
    const std::vector<double> scales = operation.input(kScales).real_values();
    stretch.take_scale(scales.size() == entries ? static_cast<float>(scales[entry]) : 0);
  }
  const bool is_fixed = operation.are_constant({kScales}) && !method.crops();
  if (is_fixed && stretch.scale() == 1) {
    return value;
  }
  if (is_fixed && method.interpolation.kind == Interpolation::kNearest) {
    std::vector<int64_t> indices(target);
    for (int64_t pixel = 0; pixel < target; ++pixel) {
      indices[pixel] = method.nearest_to(method.place_of(pixel, stretch), stretch);
    }
    return take_slices(planner, value, axis, indices);
  }
  const Value taps = emit_taps(operation, method, stretch, entry, entries);
  return blend_slices(planner, planner.in_encoding(operation.as_reals(value), kRealValues), axis,
                      taps,
                      static_cast<float>(operation.attributes().real("extrapolation_value", 0)));
}

Status plan_resize(const Operation& operation) {
  ASSIGN_OR_RETURN(const ResizeMethod method, ResizeMethod::read(operation.attributes()));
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
  // Each entry is a pass over the data, so a list that repeats axes must not be long.
  if (operation.input(kData).shape.size() != shape.size() || axes.size() > shape.size() ||
      (!operation.are_constant({kScales}) && !has(kScales, axes.size())) ||
      (method.crops() && !has(kRegion, 2 * axes.size()))) {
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
  return {{"Resize", 1, plan_resize, Computes::kRealsOrIntegers, ResizeMethod::kAttributes}};
}

}  // namespace outcrop::emulator
