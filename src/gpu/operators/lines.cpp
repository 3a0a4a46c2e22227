// Softmax, reductions and global pooling: operators along some axes.
#include "gpu/kernels/lines.h"

#include <algorithm>

#include "gpu/operators.h"

namespace outcrop::gpu {
namespace {

// An operand, dense in an order in which the marked axes are neighbours.
struct Lines {
  Value input;
  AxisOrder order;
  int64_t size = 1;
  int64_t inner = 1;
};

Lines find_lines(const Operation& operation, const std::vector<bool>& marks) {
  const Value value = operation.operand(0);
  const auto is_along = [&](size_t axis) { return marks[axis] && value.shape[axis] > 1; };
  const auto is_across = [&](size_t axis) { return !marks[axis] && value.shape[axis] > 1; };
  Lines lines = {{}, value.order()};
  AxisOrder& order = lines.order;
  const auto first = std::find_if(order.begin(), order.end(), is_along);
  if (std::any_of(std::find_if(first, order.end(), is_across), order.end(), is_along)) {
    std::stable_partition(order.begin(), order.end(), is_across);
  }
  lines.input = operation.planner().dense(value, order);
  for (const size_t axis : order) {
    if (is_along(axis)) {
      lines.size *= value.shape[axis];
      lines.inner = lines.input.strides[axis];
    }
  }
  return lines;
}

// Before ONNX opset 13, all axes from `axis` on went together. The ONNX reader says which is meant.
// The vendor says it for Softmax alone, by two names.
template <LineFunction kFunction>
Status plan_softmax(const Operation& operation) {
  const Shape& shape = operation.input(0).shape;
  const std::string& op = operation.node().op;
  const Attributes& attributes = operation.attributes();
  ASSIGN_OR_RETURN(const size_t axis,
                   resolve_axis(attributes.integer("axis", op == "Softmax" ? 0 : -1), shape));
  if (op == "LogSoftmax" && !attributes.has("flatten") &&
      product(shape, axis + 1, shape.size()) > 1) {
    return Status::unsupported("its meaning depends on the opset, which is unknown");
  }
  if (shape != operation.output().shape) {
    return operation.shape_mismatch();
  }
  const size_t end = attributes.flag("flatten", op == "Softmax") ? shape.size() : axis + 1;
  ASSIGN_OR_RETURN(const std::vector<bool> marks, mark_axes(axis_range(axis, end), shape));
  const Lines lines = find_lines(operation, marks);
  const Value result = operation.room_for_result(lines.order);
  emit_lines(operation.planner(), kFunction, lines.size, lines.inner, lines.input, result);
  return operation.define(result);
}

Status plan_along(const Operation& operation, LineFunction function,
                  const std::vector<int64_t>& axes) {
  Planner& planner = operation.planner();
  Shape kept = operation.input(0).shape;
  ASSIGN_OR_RETURN(const std::vector<bool> marks, mark_axes(axes, kept));
  for (size_t axis = 0; axis < kept.size(); ++axis) {
    kept[axis] = marks[axis] ? 1 : kept[axis];
  }
  const Shape& shape = operation.output().shape;
  if (element_count(kept) != element_count(shape)) {
    return operation.shape_mismatch();
  }
  const Lines lines = find_lines(operation, marks);
  Value result = operation.room_for_result(row_major(shape));
  result.shape = kept;
  result.strides = dense_strides(kept, lines.order);
  emit_lines(planner, function, lines.size, lines.inner, lines.input, result);
  return operation.define(planner.reshaped(result, shape));
}

// Without axes, the shapes tell: all of them, none, or those that became 1.
template <LineFunction kFunction>
Status plan_reduction(const Operation& operation) {
  const Shape& from = operation.input(0).shape;
  const Shape& to = operation.output().shape;
  std::vector<int64_t> axes = operation.integers(1, operation.attributes().integers("axes"));
  if (axes.empty()) {
    axes = axis_range(0, from.size());
    const auto is_kept = [&](int64_t axis) {
      return from.size() == to.size() && from[axis] == to[axis];
    };
    axes.erase(std::remove_if(axes.begin(), axes.end(), is_kept), axes.end());
  }
  return plan_along(operation, kFunction, axes);
}

template <LineFunction kFunction>
Status plan_global_pool(const Operation& operation) {
  return plan_along(operation, kFunction, axis_range(kRowAxis, operation.input(0).shape.size()));
}

}  // namespace

OperatorTable line_operators() {
  return {
      {"GlobalAveragePool", plan_global_pool<LineFunction::kMean>},
      {"GlobalMaxPool", plan_global_pool<LineFunction::kMaximum>},
      {"LogSoftmax", plan_softmax<LineFunction::kLogSoftmax>, 1, 1, "axis flatten"},
      {"ReduceMax", plan_reduction<LineFunction::kMaximum>},
      {"ReduceMean", plan_reduction<LineFunction::kMean>},
      {"ReduceSum", plan_reduction<LineFunction::kSum>},
      {"Softmax", plan_softmax<LineFunction::kSoftmax>, 1, 1, "axis flatten"},
      {"exSoftmax13", plan_softmax<LineFunction::kSoftmax>, 1, 1, "axis"},
  };
}

}  // namespace outcrop::gpu
