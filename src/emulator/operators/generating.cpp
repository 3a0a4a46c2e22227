// Operators that choose each element by a condition, or by its coordinates.
#include <cmath>

#include "emulator/operators.h"
#include "emulator/operators/picking.h"

namespace outcrop::emulator {
namespace {

Status plan_where(const Operation& operation) {
  Planner& planner = operation.planner();
  const Tensor& output = operation.output();
  std::vector<Value> values;
  std::vector<Strides> strides;
  for (const size_t number : {1, 2, 0}) {
    const Encoding encoding = number == 0 ? Encoding{DataType::kBool} : output.encoding;
    const Value& value =
        values.emplace_back(planner.in_encoding(operation.operand(number), encoding));
    if (!is_broadcastable(value.shape, output.shape)) {
      return operation.shape_mismatch();
    }
    strides.push_back(broadcast_strides(value.shape, value.strides(), output.shape));
  }
  const auto pick = [=](const Frame& frame, const Index& index, int64_t /*position*/) {
    const size_t chosen =
        *element_at(frame, values[2], position_of(index, strides[2])) != 0 ? 0 : 1;
    return element_at(frame, values[chosen], position_of(index, strides[chosen]));
  };
  operation.define(pick_elements(planner, output.shape, values, pick));
  return Status::ok();
}

// Keeps the triangle on one side of diagonal k in each matrix.
Status plan_triangle(const Operation& operation) {
  Planner& planner = operation.planner();
  const Value input = operation.operand(0, Layout::kRowMajor);
  const size_t rank = input.shape.size();
  if (rank < 2 || input.shape != operation.output().shape) {
    return operation.shape_mismatch();
  }
  const Value zero = planner.scalar(0, input.encoding);
  const Value k =
      operation.has_input(1) ? operation.integer_operand(1) : planner.scalar(0, kIntegerValues);
  const bool keeps_upper = operation.attributes().flag("upper", true);
  const auto pick = [=](const Frame& frame, const Index& index, int64_t position) {
    const int64_t diagonal = index[rank - 1] - index[rank - 2];
    const int64_t border = *frame.at<int64_t>(k.buffer);
    const bool is_kept = keeps_upper ? diagonal >= border : diagonal <= border;
    return is_kept ? element_at(frame, input, position) : element_at(frame, zero, 0);
  };
  operation.define(pick_elements(planner, input.shape, {input, zero, k}, pick));
  return Status::ok();
}

Status plan_eye(const Operation& operation) {
  Planner& planner = operation.planner();
  const Tensor& output = operation.output();
  if (output.shape.size() != 2) {
    return operation.shape_mismatch();
  }
  const Value zero = planner.scalar(0, output.encoding);
  const Value one = planner.scalar(1, output.encoding);
  const int64_t k = operation.attributes().integer("k", 0);
  const auto pick = [=](const Frame& frame, const Index& index, int64_t /*position*/) {
    return element_at(frame, index[1] - index[0] == k ? one : zero, 0);
  };
  operation.define(pick_elements(planner, output.shape, {zero, one}, pick));
  return Status::ok();
}

Status plan_one_hot(const Operation& operation) {
  enum Operand : size_t { kIndices, kDepth, kOffAndOn };
  const Shape& shape = operation.output().shape;
  ASSIGN_OR_RETURN(const size_t axis,
                   resolve_axis(operation.attributes().integer("axis", -1), shape));
  const Value indices = operation.real_operand(kIndices, Layout::kRowMajor);
  const Value values = operation.operand(kOffAndOn, Layout::kRowMajor);
  const int64_t depth = shape[axis];
  if (values.count() != 2 || indices.count() * depth != element_count(shape)) {
    return operation.shape_mismatch();
  }
  RETURN_IF_ERROR(
      operation.verify(kDepth, 1, [=](const int64_t* given) { return *given == depth; }));
  const int64_t inner = product(shape, axis + 1, shape.size());
  const auto pick = [=](const Frame& frame, const Index& index, int64_t position) {
    const double hot = std::trunc(
        frame.at<float>(indices.buffer)[position / (depth * inner) * inner + position % inner]);
    return element_at(frame, values,
                      hot == static_cast<double>(index[axis] - (hot < 0 ? depth : 0)) ? 1 : 0);
  };
  operation.define(pick_elements(operation.planner(), shape, {values, indices}, pick));
  return Status::ok();
}

Status plan_reverse_sequence(const Operation& operation) {
  const Value input = operation.operand(0);
  const Value lengths = operation.integer_operand(1);
  ASSIGN_OR_RETURN(const size_t batch,
                   resolve_axis(operation.attributes().integer("batch_axis", 1), input.shape));
  ASSIGN_OR_RETURN(const size_t time,
                   resolve_axis(operation.attributes().integer("time_axis", 0), input.shape));
  if (lengths.count() != input.shape[batch] || input.shape != operation.output().shape) {
    return operation.shape_mismatch();
  }
  const auto pick = [=, strides = input.strides()](const Frame& frame, Index index,
                                                   int64_t /*position*/) {
    const int64_t length = frame.at<int64_t>(lengths.buffer)[index[batch]];
    if (index[time] < length) {
      index[time] = checked_index(frame, length - 1 - index[time], input.shape[time]);
    }
    return element_at(frame, input, position_of(index, strides));
  };
  operation.define(pick_elements(operation.planner(), input.shape, {input, lengths}, pick));
  return Status::ok();
}

Status plan_range(const Operation& operation) {
  const Value start = operation.real_operand(0, Layout::kRowMajor);
  const Value limit = operation.real_operand(1, Layout::kRowMajor);
  const Value delta = operation.real_operand(2, Layout::kRowMajor);
  const Value result = operation.real_result(Layout::kRowMajor);
  operation.planner().emit({start, limit, delta, result}, [=](const Frame& frame) {
    const double first = *frame.at<float>(start.buffer);
    const double step = *frame.at<float>(delta.buffer);
    const int64_t count = result.count();
    if (std::ceil((*frame.at<float>(limit.buffer) - first) / step) != static_cast<double>(count)) {
      frame.fail(kOtherShape);
    }
    for (int64_t i = 0; i < count; ++i) {
      frame.at<float>(result.buffer)[i] = static_cast<float>(first + static_cast<double>(i) * step);
    }
  });
  operation.define(result);
  return Status::ok();
}

}  // namespace

OperatorTable generating_operators() {
  return {
      {"EyeLike", 1, plan_eye, Computes::kAnyType, "k"},
      {"OneHot", 3, plan_one_hot, Computes::kAnyType, "axis"},
      {"Range", 3, plan_range, Computes::kRealsOrIntegers},
      {"ReverseSequence", 2, plan_reverse_sequence, Computes::kAnyType, "batch_axis time_axis"},
      {"Trilu", 1, plan_triangle, Computes::kAnyType, "upper"},
      {"Where", 3, plan_where, Computes::kAnyType},
  };
}

}  // namespace outcrop::emulator
