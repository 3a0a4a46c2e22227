// Operators that only move elements. Each is a view of its input, copied.
#include <algorithm>
#include <numeric>

#include "emulator/operators.h"
#include "emulator/operators/walk.h"

namespace outcrop::emulator {
namespace {

// The result's shape is in the graph, so an operand that decides it is only verified.
Status plan_new_shape(const Operation& operation) {
  if (operation.input(0).count() != operation.output().count()) {
    return operation.shape_mismatch();
  }
  operation.define(operation.planner().reshaped(operation.operand(0), operation.output().shape));
  return Status::ok();
}

Status plan_reshape(const Operation& operation) {
  const Shape& from = operation.input(0).shape;
  const Shape& to = operation.output().shape;
  RETURN_IF_ERROR(operation.verify(1, to.size(), [=](const int64_t* sizes) {
    for (size_t axis = 0; axis < to.size(); ++axis) {
      const int64_t size = sizes[axis] == 0 && axis < from.size() ? from[axis] : sizes[axis];
      if (size != to[axis] && size != -1) {
        return false;
      }
    }
    return std::count(sizes, sizes + to.size(), -1) <= 1;
  }));
  return plan_new_shape(operation);
}

// Squeeze and Unsqueeze: the axes are those that only the longer shape has.
Status plan_axes_of_one(const Operation& operation) {
  const auto [shorter, longer] =
      std::minmax({operation.input(0).shape, operation.output().shape},
                  [](const Shape& left, const Shape& right) { return left.size() < right.size(); });
  const size_t count = longer.size() - shorter.size();
  const auto agrees = [count, shorter = shorter, longer = longer](const int64_t* axes) {
    Index is_named{};
    bool fits = mark_axes_in(is_named, axes, count, longer.size());
    for (size_t axis = 0, kept = 0; fits && axis < longer.size(); ++axis) {
      fits = longer[axis] == (is_named[axis] != 0 ? 1 : shorter[kept++]);
    }
    return fits;
  };
  RETURN_IF_ERROR(operation.verify(1, count, agrees));
  return plan_new_shape(operation);
}

Status plan_expand(const Operation& operation) {
  ASSIGN_OR_RETURN(const Value value, operation.broadcast_operand(0, operation.operand(0).layout));
  Shape from = operation.input(0).shape;
  from.insert(from.begin(), value.shape.size() - from.size(), 1);
  const size_t count =
      std::min<size_t>(operation.has_input(1) ? operation.input(1).count() : 0, from.size());
  RETURN_IF_ERROR(operation.verify(1, count, [=, to = value.shape](const int64_t* sizes) {
    const size_t skipped = to.size() - count;
    for (size_t axis = 0; axis < to.size(); ++axis) {
      const int64_t size = axis < skipped ? 1 : sizes[axis - skipped];
      if ((size == 1 ? from[axis] : size) != to[axis]) {
        return false;
      }
    }
    return true;
  }));
  operation.define(value);
  return Status::ok();
}

// Each axis becomes two, of which the outer one does not move in the input.
Status plan_tile(const Operation& operation) {
  const Value input = operation.operand(0);
  const Shape& shape = operation.output().shape;
  Shape repeats;
  Shape doubled;
  View view;
  for (size_t axis = 0; axis < std::min(shape.size(), input.shape.size()); ++axis) {
    repeats.push_back(shape[axis] / input.shape[axis]);
    doubled.insert(doubled.end(), {repeats.back(), input.shape[axis]});
    view.strides.insert(view.strides.end(), {0, input.strides()[axis]});
  }
  if (shape.size() != input.shape.size() || element_count(doubled) != element_count(shape)) {
    return operation.shape_mismatch();
  }
  RETURN_IF_ERROR(operation.verify(1, repeats.size(), [=](const int64_t* given) {
    return std::equal(repeats.begin(), repeats.end(), given);
  }));
  Planner& planner = operation.planner();
  operation.define(
      planner.reshaped(planner.gather(doubled, input, view, Layout::kRowMajor), shape));
  return Status::ok();
}

// DepthToSpace and SpaceToDepth are one copy between two views of this shape:
// [sample, channel, row, row in the block, column, column in the block].
Status plan_blocks(const Operation& operation) {
  ASSIGN_OR_RETURN(const bool is_channel_major, operation.choice<bool>("mode", {"DCR", "CRD"}));
  Planner& planner = operation.planner();
  const Value input = operation.operand(0);
  const Value result = planner.temporary(operation.output().shape, input.encoding, input.layout);
  const bool is_to_space = operation.node().op == "DepthToSpace";
  const Value& deep = is_to_space ? input : result;
  const Value& wide = is_to_space ? result : input;
  if (!is_image(deep.shape) || !is_image(wide.shape)) {
    return operation.shape_mismatch();
  }
  const int64_t block = wide.shape[kRowAxis] / deep.shape[kRowAxis];
  const int64_t channels = wide.shape[kChannelAxis];
  const int64_t rows = deep.shape[kRowAxis];
  const int64_t columns = deep.shape[kColumnAxis];
  if (wide.shape != Shape{deep.shape[kBatchAxis], channels, rows * block, columns * block} ||
      wide.count() != deep.count() || block != operation.attributes().integer("blocksize", block)) {
    return operation.shape_mismatch();
  }
  const Strides d = deep.strides();
  const Strides w = wide.strides();
  const int64_t channel = d[kChannelAxis] * (is_channel_major ? block * block : 1);
  const int64_t in_block = d[kChannelAxis] * (is_channel_major ? 1 : channels);
  const View in_deep = {
      0, {d[kBatchAxis], channel, d[kRowAxis], block * in_block, d[kColumnAxis], in_block}};
  const View in_wide = {0,
                        {w[kBatchAxis], w[kChannelAxis], block * w[kRowAxis], w[kRowAxis],
                         block * w[kColumnAxis], w[kColumnAxis]}};
  planner.copy({deep.shape[kBatchAxis], channels, rows, block, columns, block}, input,
               is_to_space ? in_deep : in_wide, result, is_to_space ? in_wide : in_deep);
  operation.define(result);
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

// The parts have the sizes of the results. One that is left out is empty.
Status plan_split(const Operation& operation) {
  const Value whole = operation.operand(0);
  ASSIGN_OR_RETURN(const size_t axis, operation.axis(0));
  Shape sizes(operation.node().outputs.size(), 0);
  int64_t start = 0;
  for (size_t number = 0; number < sizes.size(); ++number) {
    if (!operation.has_output(number)) {
      continue;
    }
    const Shape& shape = operation.output(number).shape;
    if (!is_part(shape, whole.shape, axis, start)) {
      return operation.shape_mismatch();
    }
    const View view = {start * whole.strides()[axis], whole.strides()};
    operation.define(operation.planner().gather(shape, whole, view, whole.layout), number);
    sizes[number] = shape[axis];
    start += shape[axis];
  }
  RETURN_IF_ERROR(operation.verify(1, sizes.size(), [=](const int64_t* given) {
    return std::equal(sizes.begin(), sizes.end(), given);
  }));
  return start == whole.shape[axis] ? Status::ok() : operation.shape_mismatch();
}

}  // namespace

OperatorTable movement_operators() {
  constexpr Computes kAny = Computes::kAnyType;
  return {
      {"Concat", 1, plan_concat, kAny, "axis"},
      {"DepthToSpace", 1, plan_blocks, kAny, "mode"},
      {"Expand", 1, plan_expand, kAny},
      {"Flatten", 1, plan_new_shape, kAny},
      {"Reshape", 1, plan_reshape, kAny},
      {"SpaceToDepth", 1, plan_blocks, kAny},
      {"Split", 1, plan_split, kAny, "axis", kMayOmitFirstResult},
      {"Squeeze", 1, plan_axes_of_one, kAny},
      {"Tile", 1, plan_tile, kAny},
      {"Transpose", 1, plan_transpose, kAny, "perm"},
      {"Unsqueeze", 1, plan_axes_of_one, kAny},
  };
}

}  // namespace outcrop::emulator
