// Operators that only move elements. Each is a view of its input, copied.
#include <algorithm>
#include <numeric>

#include "base/arithmetic.h"
#include "emulator/operators.h"

namespace outcrop::emulator {
namespace {

// The result's shape is in the graph, so the shape operand is not read.
Status plan_reshape(const Operation& operation) {
  if (operation.input(0).count() != operation.output().count()) {
    return operation.shape_mismatch();
  }
  Value value = operation.operand(0, Layout::kRowMajor);
  value.shape = operation.output().shape;
  operation.define(value);
  return Status::ok();
}

Status plan_expand(const Operation& operation) {
  ASSIGN_OR_RETURN(const Value value, operation.broadcast_operand(0, operation.operand(0).layout));
  operation.define(value);
  return Status::ok();
}

Status plan_transpose(const Operation& operation) {
  const Value input = operation.operand(0);
  std::vector<int64_t> reversed(input.shape.size());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  const std::vector<int64_t> order = operation.attributes().integers("perm", reversed);
  if (!std::is_permutation(order.begin(), order.end(), reversed.begin(), reversed.end())) {
    return operation.shape_mismatch();
  }
  Shape shape;
  View view;
  for (const int64_t axis : order) {
    shape.push_back(input.shape[axis]);
    view.strides.push_back(input.strides()[axis]);
  }
  RETURN_IF_ERROR(operation.expect_shape(shape));
  // Between NCHW and NHWC, the elements lie where they should already.
  for (const Layout layout : {Layout::kRowMajor, Layout::kChannelsLast}) {
    if (view.strides == strides_of(shape, layout)) {
      operation.define({input.buffer, shape, input.encoding, layout});
      return Status::ok();
    }
  }
  operation.define(operation.planner().gather(shape, input, view, Layout::kRowMajor));
  return Status::ok();
}

// Whether `part` is `whole` with another size on `axis`, and fits there from `start` on.
bool is_part(Shape part, const Shape& whole, size_t axis, int64_t start) {
  if (part.size() != whole.size() || start + part[axis] > whole[axis]) {
    return false;
  }
  part[axis] = whole[axis];
  return part == whole;
}

Status plan_concat(const Operation& operation) {
  Planner& planner = operation.planner();
  const Tensor& output = operation.output();
  ASSIGN_OR_RETURN(const size_t axis,
                   resolve_axis(operation.attributes().integer("axis", 0), output.shape));
  const Value whole = planner.temporary(output.shape, output.encoding, operation.operand(0).layout);
  int64_t start = 0;
  for (size_t number = 0; number < operation.node().inputs.size(); ++number) {
    if (!operation.has_input(number)) {
      continue;
    }
    const Value part = planner.in_encoding(operation.operand(number), output.encoding);
    if (!is_part(part.shape, whole.shape, axis, start)) {
      return operation.shape_mismatch();
    }
    planner.copy(part.shape, part, {0, part.strides()}, whole,
                 {start * whole.strides()[axis], whole.strides()});
    start += part.shape[axis];
  }
  if (start != whole.shape[axis]) {
    return operation.shape_mismatch();
  }
  operation.define(whole);
  return Status::ok();
}

// The parts have the sizes of the results.
Status plan_split(const Operation& operation) {
  const Value whole = operation.operand(0);
  ASSIGN_OR_RETURN(const size_t axis,
                   resolve_axis(operation.attributes().integer("axis", 0), whole.shape));
  int64_t start = 0;
  for (size_t number = 0; number < operation.node().outputs.size(); ++number) {
    if (operation.node().outputs[number] == kNoTensor ||
        !is_part(operation.output(number).shape, whole.shape, axis, start)) {
      return operation.shape_mismatch();
    }
    const Shape& shape = operation.output(number).shape;
    const View view = {start * whole.strides()[axis], whole.strides()};
    operation.define(operation.planner().gather(shape, whole, view, whole.layout), number);
    start += shape[axis];
  }
  return start == whole.shape[axis] ? Status::ok() : operation.shape_mismatch();
}

// Narrows one axis of a view as Python's [start:end:step] does.
void slice_axis(int64_t start, int64_t end, int64_t step, int64_t& size, int64_t& stride,
                int64_t& offset) {
  const auto position = [&](int64_t index) {
    const int64_t from_front = index < 0 ? index + size : index;
    return step > 0 ? std::clamp<int64_t>(from_front, 0, size)
                    : std::clamp<int64_t>(from_front, -1, size - 1);
  };
  const int64_t first = position(start);
  const int64_t distance = step > 0 ? position(end) - first : first - position(end);
  step = std::clamp(step, -size, size);
  offset += first * stride;
  stride *= step;
  size = divide_up(std::max<int64_t>(distance, 0), std::abs(step));
}

Status plan_slice(const Operation& operation) {
  enum Operand : size_t { kData, kStarts, kEnds, kAxes, kSteps };
  ASSIGN_OR_RETURN(const auto starts, operation.constant_integers(kStarts));
  ASSIGN_OR_RETURN(const auto ends, operation.constant_integers(kEnds));
  std::vector<int64_t> first_axes(starts.size());
  std::iota(first_axes.begin(), first_axes.end(), 0);
  ASSIGN_OR_RETURN(const auto axes, operation.constant_integers(kAxes, first_axes));
  ASSIGN_OR_RETURN(const auto steps,
                   operation.constant_integers(kSteps, std::vector<int64_t>(starts.size(), 1)));
  if (ends.size() != starts.size() || axes.size() != starts.size() ||
      steps.size() != starts.size()) {
    return operation.shape_mismatch();
  }
  const Value input = operation.operand(kData);
  Shape shape = input.shape;
  View view = {0, input.strides()};
  for (size_t i = 0; i < starts.size(); ++i) {
    ASSIGN_OR_RETURN(const size_t axis, resolve_axis(axes[i], shape));
    if (steps[i] == 0 || shape[axis] == 0) {
      return operation.shape_mismatch();
    }
    slice_axis(starts[i], ends[i], steps[i], shape[axis], view.strides[axis], view.offset);
  }
  RETURN_IF_ERROR(operation.expect_shape(shape));
  operation.define(operation.planner().gather(shape, input, view, input.layout));
  return Status::ok();
}

}  // namespace

OperatorTable movement_operators() {
  return {
      {"Concat", 1, plan_concat, Computes::kAnyType},
      {"Expand", 1, plan_expand, Computes::kAnyType},
      {"Reshape", 1, plan_reshape, Computes::kAnyType},
      {"Slice", 3, plan_slice, Computes::kAnyType},
      {"Split", 1, plan_split, Computes::kAnyType},
      {"Transpose", 1, plan_transpose, Computes::kAnyType},
  };
}

}  // namespace outcrop::emulator
