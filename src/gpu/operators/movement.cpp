// Operators that only move elements. Most make another view of their operand, and launch nothing.
#include <algorithm>

#include "gpu/kernels/map.h"
#include "gpu/operators.h"

namespace outcrop::gpu {
namespace {

// Also between types, since defining a tensor rounds to its own.
Status plan_identity(const Operation& operation) { return operation.define(operation.operand(0)); }

// The result's shape is in the graph already.
Status plan_reshape(const Operation& operation) {
  const Tensor& output = operation.output();
  if (operation.input(0).count() != output.count()) {
    return operation.shape_mismatch();
  }
  return operation.define(operation.planner().reshaped(operation.operand(0), output.shape));
}

Status plan_expand(const Operation& operation) {
  ASSIGN_OR_RETURN(const Value value, operation.broadcast_operand(0));
  return operation.define(value);
}

Status plan_transpose(const Operation& operation) {
  std::vector<int64_t> reversed = axis_range(0, operation.input(0).shape.size());
  std::reverse(reversed.begin(), reversed.end());
  const std::vector<int64_t> axes = operation.attributes().integers("perm", reversed);
  if (!std::is_permutation(axes.begin(), axes.end(), reversed.begin(), reversed.end())) {
    return operation.shape_mismatch();
  }
  return operation.define(operation.operand(0).transposed({axes.begin(), axes.end()}));
}

Status plan_slice(const Operation& operation) {
  enum Operand : size_t { kStarts = 1, kEnds, kAxes, kSteps };
  const std::vector<int64_t> starts = operation.integers(kStarts);
  const std::vector<int64_t> ends = operation.integers(kEnds);
  const std::vector<int64_t> axes = operation.integers(kAxes, axis_range(0, starts.size()));
  const std::vector<int64_t> steps = operation.integers(kSteps, Shape(starts.size(), 1));
  if (ends.size() != starts.size() || axes.size() != starts.size() ||
      steps.size() != starts.size()) {
    return operation.shape_mismatch();
  }
  Value value = operation.operand(0);
  for (size_t i = 0; i < starts.size(); ++i) {
    ASSIGN_OR_RETURN(const size_t axis, resolve_axis(axes[i], value.shape));
    value = value.sliced(axis, SliceRange::of(starts[i], ends[i], steps[i], value.shape[axis]));
  }
  return operation.define(value);
}

// The parts of `whole` along the node's axis, with the shapes of these tensors.
Result<std::vector<Value>> divide(const Operation& operation, const Value& whole,
                                  const std::vector<TensorId>& ids) {
  ASSIGN_OR_RETURN(const size_t axis,
                   resolve_axis(operation.attributes().integer("axis", 0), whole.shape));
  std::vector<Value> parts;
  int64_t start = 0;
  for (const TensorId id : ids) {
    const Shape shape = id == kNoTensor ? Shape() : operation.planner().graph().tensors[id].shape;
    if (shape.size() != whole.shape.size() ||
        parts.emplace_back(whole.sliced(axis, {start, 1, shape[axis]})).shape != shape) {
      return operation.shape_mismatch();
    }
    start += shape[axis];
  }
  if (start != whole.shape[axis]) {
    return operation.shape_mismatch();
  }
  return parts;
}

Status plan_concat(const Operation& operation) {
  if (operation.input(0).shape.size() != operation.output().shape.size()) {
    return operation.shape_mismatch();
  }
  Planner& planner = operation.planner();
  const Value whole = operation.room_for_result(operation.operand(0).order());
  ASSIGN_OR_RETURN(const std::vector<Value> parts,
                   divide(operation, whole, operation.node().inputs));
  for (size_t number = 0; number < parts.size(); ++number) {
    planner.emit(copy_step(planner, operation.operand(number), parts[number]));
  }
  return operation.define(whole);
}

Status plan_split(const Operation& operation) {
  ASSIGN_OR_RETURN(const std::vector<Value> parts,
                   divide(operation, operation.operand(0), operation.node().outputs));
  for (size_t number = 0; number < parts.size(); ++number) {
    RETURN_IF_ERROR(operation.define(parts[number], number));
  }
  return Status::ok();
}

// DepthToSpace and SpaceToDepth are one copy between two views of this shape:
// [sample, channel, row, row in the block, column, column in the block].
Status plan_blocks(const Operation& operation) {
  ASSIGN_OR_RETURN(const int is_channel_major, operation.choice("mode", {"DCR", "CRD"}));
  if (!is_image(operation.input(0).shape) || !is_image(operation.output().shape)) {
    return operation.shape_mismatch();
  }
  Planner& planner = operation.planner();
  const Value input = operation.operand(0);
  const Value result = operation.room_for_result(input.order());
  const bool is_to_space = operation.node().op == "DepthToSpace";
  const Value& deep = is_to_space ? input : result;
  const Value& wide = is_to_space ? result : input;
  const int64_t samples = deep.shape[kBatchAxis];
  const int64_t channels = wide.shape[kChannelAxis];
  const int64_t rows = deep.shape[kRowAxis];
  const int64_t columns = deep.shape[kColumnAxis];
  const int64_t block = wide.shape[kRowAxis] / rows;
  if (wide.shape != Shape{samples, channels, rows * block, columns * block} ||
      wide.count() != deep.count() || block != operation.attributes().integer("blocksize", block)) {
    return operation.shape_mismatch();
  }
  // Dividing an axis never needs a copy.
  const Value in_wide = planner.reshaped(wide, {samples, channels, rows, block, columns, block});
  const Value in_deep =
      is_channel_major != 0
          ? planner.reshaped(deep, {samples, channels, block, block, rows, columns})
                .transposed({0, 1, 4, 2, 5, 3})
          : planner.reshaped(deep, {samples, block, block, channels, rows, columns})
                .transposed({0, 3, 4, 1, 5, 2});
  planner.emit(is_to_space ? copy_step(planner, in_deep, in_wide)
                           : copy_step(planner, in_wide, in_deep));
  return operation.define(result);
}

}  // namespace

OperatorTable movement_operators() {
  return {
      {"Cast", plan_identity},
      {"Concat", plan_concat, 1, kAllOperands, "axis"},
      {"DepthToSpace", plan_blocks, 1, 1, "mode"},
      {"Expand", plan_expand},
      {"Flatten", plan_reshape},
      {"Identity", plan_identity},
      {"Reshape", plan_reshape},
      {"Slice", plan_slice, 3},
      {"SpaceToDepth", plan_blocks},
      {"Split", plan_split, 1, 1, "axis"},
      {"Squeeze", plan_reshape},
      {"Transpose", plan_transpose, 1, 1, "perm"},
      {"Unsqueeze", plan_reshape},
      {"exDataConvert", plan_identity},
  };
}

}  // namespace outcrop::gpu
