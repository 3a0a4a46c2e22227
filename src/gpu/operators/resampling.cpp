// Resize and Pad. The host works out each axis's taps once, in double precision.
#include <algorithm>

#include "base/limits.h"
#include "gpu/kernels/resample.h"
#include "gpu/operators.h"
#include "model/resize_method.h"

namespace outcrop::gpu {
namespace {

Status plan_resampling(const Operation& operation, const std::vector<AxisTaps>& axes, double fill) {
  const Value input = operation.operand(0);
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    if (axes[axis].empty() && input.shape[axis] != operation.output().shape[axis]) {
      return operation.shape_mismatch();
    }
  }
  Planner& planner = operation.planner();
  const AxisOrder order = input.order();
  const Value result = operation.room_for_result(order);
  emit_resampling(planner, axes, static_cast<float>(fill), planner.dense(input, order), result,
                  order);
  return operation.define(result);
}

// ---- Resize

enum ResizeOperand : size_t { kRegion = 1, kScales, kSizes };

// The axis is number `entry` of the `entries` that the operands speak of.
Result<Stretch> read_stretch(const Operation& operation, const ResizeMethod& method, size_t axis,
                             size_t entry, size_t entries) {
  const auto reals = [&](size_t number) {
    return operation.has_input(number) ? operation.input(number).real_values()
                                       : std::vector<double>();
  };
  const int64_t target = operation.output().shape[axis];
  Stretch stretch = {operation.input(0).shape[axis], target, static_cast<double>(target)};
  // In a .rknn file the ratio is that of the two shapes.
  if (const std::vector<double> scales = reals(kScales);
      operation.attributes().origin() == Attributes::Origin::kOnnx && scales.size() == entries &&
      !operation.has_input(kSizes)) {
    stretch.take_scale(static_cast<float>(scales[entry]));
  }
  if (method.crops()) {
    const std::vector<double> region = reals(kRegion);
    if (region.size() != 2 * entries) {
      return operation.shape_mismatch();
    }
    stretch.region_start = region[entry];
    stretch.region_end = region[entries + entry];
  }
  return stretch;
}

Result<AxisTaps> resize_taps(const ResizeMethod& method, const Stretch& stretch) {
  if (stretch.scale() == 1 && !method.crops()) {
    return AxisTaps();
  }
  const bool is_nearest = method.interpolation.kind == Interpolation::kNearest;
  const int64_t taps_each = is_nearest ? 1 : method.tap_count(stretch);
  // The taps of a long axis can be many times as large as the tensor.
  RETURN_IF_ERROR(
      limits::kMemory.check(static_cast<double>(stretch.target * taps_each) * sizeof(Tap)));
  std::vector<ResizeTap> found(method.tap_count(stretch));
  AxisTaps taps;
  for (int64_t pixel = 0; pixel < stretch.target; ++pixel) {
    method.find_taps(pixel, stretch, static_cast<int64_t>(found.size()), found.data());
    for (int64_t tap = 0; tap < taps_each; ++tap) {
      taps.push_back({found[tap].index, is_nearest ? 1 : found[tap].weight});
    }
  }
  return taps;
}

Status plan_resize(const Operation& operation) {
  static_assert(ResizeTap::kOutside == kFillIndex);
  const Attributes& attributes = operation.attributes();
  ASSIGN_OR_RETURN(const ResizeMethod method, ResizeMethod::read(attributes));
  const Shape& shape = operation.output().shape;
  const std::vector<int64_t> named = attributes.integers("axes", axis_range(0, shape.size()));
  // Each entry costs an axis's taps, so a list that repeats axes must not be long.
  if (operation.input(0).shape.size() != shape.size() || named.size() > shape.size()) {
    return operation.shape_mismatch();
  }
  std::vector<AxisTaps> axes(shape.size());
  for (size_t entry = 0; entry < named.size(); ++entry) {
    ASSIGN_OR_RETURN(const size_t axis, resolve_axis(named[entry], shape));
    ASSIGN_OR_RETURN(const Stretch stretch,
                     read_stretch(operation, method, axis, entry, named.size()));
    ASSIGN_OR_RETURN(axes[axis], resize_taps(method, stretch));
  }
  return plan_resampling(operation, axes, attributes.real("extrapolation_value", 0));
}

// ---- Pad

enum PadMode { kFilled, kEdge, kReflected, kWrapped };

int64_t padded_index(int mode, int64_t position, int64_t size) {
  const auto wrapped = [&](int64_t period) { return (position % period + period) % period; };
  const int64_t there_and_back = std::max<int64_t>(2 * (size - 1), 1);
  switch (mode) {
    case kEdge: return std::clamp<int64_t>(position, 0, size - 1);
    case kReflected:
      return std::min(wrapped(there_and_back), there_and_back - wrapped(there_and_back));
    case kWrapped: return wrapped(size);
    default: return position >= 0 && position < size ? position : kFillIndex;
  }
}

Status plan_pad(const Operation& operation) {
  enum Operand : size_t { kPads = 1, kFill, kAxes };
  ASSIGN_OR_RETURN(const int mode,
                   operation.choice("mode", {"constant", "edge", "reflect", "wrap"}));
  ASSIGN_OR_RETURN(const double fill, operation.real(kFill, 0));
  const Shape& from = operation.input(0).shape;
  const Shape& to = operation.output().shape;
  const std::vector<int64_t> pads = operation.integers(kPads);
  const std::vector<int64_t> named = operation.integers(kAxes, axis_range(0, from.size()));
  if (from.size() != to.size() || pads.size() != 2 * named.size()) {
    return operation.shape_mismatch();
  }
  std::vector<AxisTaps> axes(to.size());
  for (size_t entry = 0; entry < named.size(); ++entry) {
    ASSIGN_OR_RETURN(const size_t axis, resolve_axis(named[entry], from));
    const int64_t before = pads[entry];
    if (before < -from[axis] || before > to[axis] + from[axis] || !axes[axis].empty() ||
        pads[named.size() + entry] != to[axis] - from[axis] - before) {
      return operation.shape_mismatch();
    }
    if (before == 0 && from[axis] == to[axis]) {
      continue;
    }
    for (int64_t index = 0; index < to[axis]; ++index) {
      axes[axis].push_back({static_cast<cl_int>(padded_index(mode, index - before, from[axis]))});
    }
  }
  return plan_resampling(operation, axes, fill);
}

}  // namespace

OperatorTable resampling_operators() {
  return {
      {"Pad", plan_pad, 2, 1, "mode"},
      {"Resize", plan_resize, 1, 1, ResizeMethod::kAttributes},
  };
}

}  // namespace outcrop::gpu
