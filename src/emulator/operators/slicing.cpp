// Slice and Pad. With constant operands they copy whole slices. Otherwise each run works out the
// same from the operands' values, and then copies element by element.
#include <algorithm>
#include <array>
#include <optional>

#include "emulator/operators.h"
#include "emulator/operators/along_axis.h"
#include "emulator/operators/picking.h"

namespace outcrop::emulator {
namespace {

// Of each axis, the indices that the result takes. They may lie outside for a Pad.
using Ranges = std::array<SliceRange, kMaxRank>;

// The integer operands, by their numbers. One that is left out is null.
constexpr size_t kMostOperands = 5;
using Lists = std::array<const int64_t*, kMostOperands>;

// Reads `count` entries of each list. Empty if they do not turn `from` into `to`.
using RangeFinder = std::optional<Ranges> (*)(const Lists&, int64_t count, const Shape& from,
                                              const Shape& to);

Ranges whole_axes(const Shape& shape) {
  Ranges ranges;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    ranges[axis].size = shape[axis];
  }
  return ranges;
}

std::optional<Ranges> if_they_give(const Ranges& ranges, const Shape& shape) {
  const auto fits = [](int64_t size, const SliceRange& range) { return size == range.size; };
  return std::equal(shape.begin(), shape.end(), ranges.begin(), fits) ? std::optional(ranges)
                                                                      : std::nullopt;
}

// Negative if it lies outside.
int64_t axis_of_entry(const int64_t* axes, int64_t entry, const Shape& shape) {
  return from_front(axes == nullptr ? entry : axes[entry], static_cast<int64_t>(shape.size()));
}

enum SliceOperand : size_t { kStarts = 1, kEnds, kSlicedAxes, kSteps };

std::optional<Ranges> find_slice(const Lists& lists, int64_t count, const Shape& from,
                                 const Shape& to) {
  Ranges ranges = whole_axes(from);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t axis = axis_of_entry(lists[kSlicedAxes], i, from);
    if (axis < 0) {
      return std::nullopt;
    }
    const int64_t step = lists[kSteps] == nullptr ? 1 : lists[kSteps][i];
    ranges[axis] = SliceRange::of(lists[kStarts][i], lists[kEnds][i], step, from[axis]);
  }
  return if_they_give(ranges, to);
}

enum PadOperand : size_t { kPads = 1, kFill, kPaddedAxes };

std::optional<Ranges> find_padding(const Lists& lists, int64_t count, const Shape& from,
                                   const Shape& to) {
  Ranges ranges = whole_axes(from);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t axis = axis_of_entry(lists[kPaddedAxes], i, from);
    const int64_t before = lists[kPads][i];
    if (axis < 0 || before < -from[axis] || before > to[axis] + from[axis] ||
        lists[kPads][count + i] != to[axis] - from[axis] - before) {
      return std::nullopt;
    }
    ranges[axis] = {-before, 1, to[axis]};
  }
  return if_they_give(ranges, to);
}

enum class Outside { kFilled, kEdge, kReflected, kWrapped };

// The index within `size` that stands for `position`, or kFillIndex.
int64_t padded_index(Outside outside, int64_t position, int64_t size) {
  const auto wrapped = [&](int64_t period) { return (position % period + period) % period; };
  const int64_t there_and_back = std::max<int64_t>(2 * (size - 1), 1);
  switch (outside) {
    case Outside::kEdge: return std::clamp<int64_t>(position, 0, size - 1);
    case Outside::kReflected:
      return std::min(wrapped(there_and_back), there_and_back - wrapped(there_and_back));
    case Outside::kWrapped: return wrapped(size);
    default: return position >= 0 && position < size ? position : kFillIndex;
  }
}

// What one node takes from its first operand.
struct Cut {
  RangeFinder find;
  std::vector<size_t> operands;  // Those that `find` reads, as far as the node has them.
  int64_t count;
};

Result<Ranges> constant_ranges(const Operation& operation, const Cut& cut) {
  std::array<std::vector<int64_t>, kMostOperands> values;
  Lists lists{};
  for (const size_t number : cut.operands) {
    values[number] = operation.input(number).integers();
    lists[number] = values[number].data();
  }
  const auto ranges =
      cut.find(lists, cut.count, operation.input(0).shape, operation.output().shape);
  return ranges ? Result<Ranges>(*ranges) : operation.shape_mismatch();
}

// `fill` is stored like `input`.
Value emit_cut(const Operation& operation, const Cut& cut, const Value& input, Outside outside,
               const Value& fill) {
  Planner& planner = operation.planner();
  const Shape& shape = operation.output().shape;
  std::vector<Value> values;
  values.reserve(cut.operands.size() + 1);
  for (const size_t number : cut.operands) {
    values.push_back(operation.integer_operand(number));
  }
  const Value found = planner.temporary({sizeof(Ranges)}, {DataType::kUInt8}, Layout::kRowMajor);
  values.push_back(found);
  planner.emit(values, [=](const Frame& frame) {
    Lists lists{};
    for (size_t i = 0; i < cut.operands.size(); ++i) {
      lists[cut.operands[i]] = frame.at<int64_t>(values[i].buffer);
    }
    if (const std::optional<Ranges> ranges = cut.find(lists, cut.count, input.shape, shape)) {
      *frame.at<Ranges>(found.buffer) = *ranges;
    } else {
      frame.fail(kOtherShape);
    }
  });
  const auto pick = [=, strides = input.strides()](const Frame& frame, Index index,
                                                   int64_t /*position*/) {
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const SliceRange& range = (*frame.at<Ranges>(found.buffer))[axis];
      index[axis] =
          padded_index(outside, range.first + index[axis] * range.step, input.shape[axis]);
      if (index[axis] == kFillIndex) {
        return element_at(frame, fill, 0);
      }
    }
    return element_at(frame, input, position_of(index, strides));
  };
  return pick_elements(planner, shape, {input, fill, found}, pick);
}

Status plan_slice(const Operation& operation) {
  Cut cut = {find_slice, {}, operation.input(kStarts).count()};
  const Value input = operation.operand(0);
  const Shape& shape = operation.output().shape;
  for (const size_t number : {kStarts, kEnds, kSlicedAxes, kSteps}) {
    if (!operation.has_input(number)) {
      continue;
    }
    if (operation.input(number).count() != cut.count || input.shape.size() != shape.size()) {
      return operation.shape_mismatch();
    }
    cut.operands.push_back(number);
  }
  if (!operation.are_constant({kStarts, kEnds, kSlicedAxes, kSteps})) {
    operation.define(emit_cut(operation, cut, input, Outside::kFilled, input));
    return Status::ok();
  }
  ASSIGN_OR_RETURN(const Ranges ranges, constant_ranges(operation, cut));
  View view = {0, input.strides()};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    view.offset += ranges[axis].first * view.strides[axis];
    view.strides[axis] *= ranges[axis].step;
  }
  operation.define(operation.planner().gather(shape, input, view, input.layout));
  return Status::ok();
}

Status plan_pad(const Operation& operation) {
  ASSIGN_OR_RETURN(const Outside outside,
                   operation.choice<Outside>("mode", {"constant", "edge", "reflect", "wrap"}));
  Planner& planner = operation.planner();
  const Shape& shape = operation.output().shape;
  Value value = planner.in_encoding(operation.operand(0), operation.output().encoding);
  Cut cut = {find_padding, {kPads}, static_cast<int64_t>(shape.size())};
  if (operation.has_input(kPaddedAxes)) {
    cut = {find_padding, {kPads, kPaddedAxes}, operation.input(kPaddedAxes).count()};
  }
  if (value.shape.size() != shape.size() || operation.input(kPads).count() != 2 * cut.count) {
    return operation.shape_mismatch();
  }
  if (!operation.are_constant({kPads, kFill, kPaddedAxes})) {
    const Value fill = operation.has_input(kFill)
                           ? planner.in_encoding(operation.operand(kFill), value.encoding)
                           : planner.scalar(0, value.encoding);
    operation.define(emit_cut(operation, cut, value, outside, fill));
    return Status::ok();
  }
  ASSIGN_OR_RETURN(const Ranges ranges, constant_ranges(operation, cut));
  ASSIGN_OR_RETURN(const double fill, operation.constant_real(kFill, 0));
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (ranges[axis].first == 0 && shape[axis] == value.shape[axis]) {
      continue;
    }
    std::vector<int64_t> indices(shape[axis]);
    for (int64_t index = 0; index < shape[axis]; ++index) {
      indices[index] = padded_index(outside, ranges[axis].first + index, value.shape[axis]);
    }
    value = take_slices(planner, value, axis, indices, fill);
  }
  operation.define(value);
  return Status::ok();
}

}  // namespace

OperatorTable slicing_operators() {
  return {
      {"Pad", 2, plan_pad, Computes::kAnyType, "mode"},
      {"Slice", 3, plan_slice, Computes::kAnyType},
  };
}

}  // namespace outcrop::emulator
