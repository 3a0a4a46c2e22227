// Resize and Pad, which change one axis after another.
#include <algorithm>
#include <cmath>

#include "emulator/operators.h"
#include "emulator/operators/along_axis.h"

namespace outcrop::emulator {
namespace {

constexpr double kHalfPixel = 0.5;

// Where index `index` of `target` lies among `source`, by ONNX's coordinate_transformation_mode.
Result<double> source_position(std::string_view mode, double index, double source, double target) {
  if (mode == "asymmetric") {
    return index * source / target;
  }
  if (mode == "tf_half_pixel_for_nn") {
    return (index + kHalfPixel) * source / target;
  }
  if (mode == "align_corners") {
    return index * (source - 1) / std::max(target - 1, 1.0);
  }
  if (mode == "pytorch_half_pixel" && target == 1) {
    return 0.0;
  }
  if (mode == "half_pixel" || mode == "pytorch_half_pixel") {
    return (index + kHalfPixel) * source / target - kHalfPixel;
  }
  return Status::unsupported("the coordinate mode '{}' is unknown", mode);
}

Result<double> nearest(std::string_view mode, double position) {
  if (mode == "floor") {
    return std::floor(position);
  }
  if (mode == "ceil") {
    return std::ceil(position);
  }
  if (mode == "round_prefer_floor") {
    return std::ceil(position - kHalfPixel);
  }
  if (mode == "round_prefer_ceil") {
    return std::floor(position + kHalfPixel);
  }
  return Status::unsupported("the nearest mode '{}' is unknown", mode);
}

Result<Value> resize_axis(const Operation& operation, const Value& value, size_t axis,
                          bool is_linear) {
  const Attributes& attributes = operation.attributes();
  const std::string coordinates = attributes.text("coordinate_transformation_mode", "half_pixel");
  const std::string rounding = attributes.text("nearest_mode", "round_prefer_floor");
  const auto source = static_cast<double>(value.shape[axis]);
  const int64_t target = operation.output().shape[axis];
  std::vector<double> positions;
  for (int64_t index = 0; index < target; ++index) {
    ASSIGN_OR_RETURN(double position, source_position(coordinates, static_cast<double>(index),
                                                      source, static_cast<double>(target)));
    if (!is_linear) {
      ASSIGN_OR_RETURN(position, nearest(rounding, position));
    }
    positions.push_back(std::clamp(position, 0.0, source - 1));
  }
  if (is_linear) {
    return interpolate_slices(operation.planner(), value, axis, std::move(positions));
  }
  return take_slices(operation.planner(), value, axis, {positions.begin(), positions.end()});
}

// The ratio is that of the two shapes, so the operands for scales and sizes are not read.
Status plan_resize(const Operation& operation) {
  const std::string mode = operation.attributes().text("mode", "nearest");
  const bool is_linear = mode == "linear";
  if (!is_linear && mode != "nearest") {
    return Status::unsupported("the mode '{}' is not implemented", mode);
  }
  const Shape& shape = operation.output().shape;
  if (operation.input(0).shape.size() != shape.size()) {
    return operation.shape_mismatch();
  }
  // Encoding first converts the fewest elements, and the last axis first copies the longest slices.
  Value value = operation.planner().in_encoding(
      operation.operand(0), is_linear ? kRealValues : operation.output().encoding);
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (value.shape[axis] != shape[axis]) {
      ASSIGN_OR_RETURN(value, resize_axis(operation, value, axis, is_linear));
    }
  }
  operation.define(value);
  return Status::ok();
}

// The index within `size` that stands for `position`, which may lie outside.
Result<int64_t> padded_index(std::string_view mode, int64_t position, int64_t size) {
  const auto wrapped = [&](int64_t period) { return (position % period + period) % period; };
  if (mode == "constant") {
    return position >= 0 && position < size ? position : kFillIndex;
  }
  if (mode == "edge") {
    return std::clamp<int64_t>(position, 0, size - 1);
  }
  if (mode == "reflect") {
    const int64_t period = std::max<int64_t>(2 * (size - 1), 1);
    return std::min(wrapped(period), period - wrapped(period));
  }
  if (mode == "wrap") {
    return wrapped(size);
  }
  return Status::unsupported("the mode '{}' is unknown", mode);
}

Status plan_pad(const Operation& operation) {
  ASSIGN_OR_RETURN(const std::vector<int64_t> pads, operation.constant_integers(1));
  ASSIGN_OR_RETURN(const double fill, operation.constant_real(2, 0));
  const std::string mode = operation.attributes().text("mode", "constant");
  const Shape& shape = operation.output().shape;
  const size_t rank = shape.size();
  Value value = operation.planner().in_encoding(operation.operand(0), operation.output().encoding);
  if (value.shape.size() != rank || pads.size() != 2 * rank) {
    return operation.shape_mismatch();
  }
  for (size_t axis = 0; axis < rank; ++axis) {
    const int64_t before = pads[axis];
    const int64_t size = value.shape[axis];
    if (before < -size || before > shape[axis] ||
        pads[rank + axis] != shape[axis] - size - before) {
      return operation.shape_mismatch();
    }
    if (before == 0 && shape[axis] == size) {
      continue;
    }
    std::vector<int64_t> indices(shape[axis]);
    for (int64_t index = 0; index < shape[axis]; ++index) {
      ASSIGN_OR_RETURN(indices[index], padded_index(mode, index - before, size));
    }
    value = take_slices(operation.planner(), value, axis, std::move(indices), fill);
  }
  operation.define(value);
  return Status::ok();
}

}  // namespace

OperatorTable resize_operators() { return {{"Pad", 2, plan_pad}, {"Resize", 1, plan_resize}}; }

}  // namespace outcrop::emulator
