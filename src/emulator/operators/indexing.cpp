// Operators that follow indices: gathering and scattering.
#include <algorithm>
#include <functional>

#include "emulator/operators.h"
#include "emulator/operators/picking.h"
#include "kernels/strided_copy.h"

namespace outcrop::emulator {
namespace {

enum Operand : size_t { kData, kIndices, kUpdates };

// Where an operator's indices point in its row-major data. Each of `count` places is the start of
// `length` elements.
struct Places {
  Value indices;
  int64_t count = 0;
  int64_t length = 1;
  std::function<int64_t(const Frame&, int64_t number)> start_of;
};

Result<Value> index_operand(const Operation& operation) {
  const DataType type = operation.input(kIndices).type();
  if (type != DataType::kInt64 && type != DataType::kInt32) {
    return Status::invalid_model("its indices are {}", name_of(type));
  }
  return operation.integer_operand(kIndices);
}

// Each index names a slice along one axis.
Result<Places> find_slices(const Operation& operation) {
  ASSIGN_OR_RETURN(const size_t axis, operation.axis(0));
  ASSIGN_OR_RETURN(const Value indices, index_operand(operation));
  const Shape& shape = operation.input(kData).shape;
  const int64_t inner = product(shape, axis + 1, shape.size());
  const auto start_of = [size = shape[axis], inner, count = indices.count(),
                         buffer = indices.buffer](const Frame& frame, int64_t number) {
    const int64_t index = checked_index(frame, frame.at<int64_t>(buffer)[number % count], size);
    return (number / count * size + index) * inner;
  };
  return Places{indices, product(shape, 0, axis) * indices.count(), inner, start_of};
}

// Each index replaces one of its own coordinates.
Result<Places> find_elements(const Operation& operation) {
  ASSIGN_OR_RETURN(const size_t axis, operation.axis(0));
  ASSIGN_OR_RETURN(const Value indices, index_operand(operation));
  const Shape& shape = operation.input(kData).shape;
  Shape covered = indices.shape;
  if (covered.size() == shape.size()) {
    covered[axis] = shape[axis];
  }
  if (!std::equal(covered.begin(), covered.end(), shape.begin(), shape.end(),
                  std::less_equal<>())) {
    return operation.shape_mismatch();
  }
  const auto start_of = [=, size = shape[axis], strides = strides_of(shape, Layout::kRowMajor)](
                            const Frame& frame, int64_t number) {
    Index index = index_at(number, indices.shape);
    index[axis] = checked_index(frame, frame.at<int64_t>(indices.buffer)[number], size);
    return position_of(index, strides);
  };
  return Places{indices, indices.count(), 1, start_of};
}

// The last axis of the indices holds coordinates, which follow those of the batch.
Result<Places> find_by_coordinates(const Operation& operation) {
  ASSIGN_OR_RETURN(const Value indices, index_operand(operation));
  const Shape& shape = operation.input(kData).shape;
  const int64_t first = operation.attributes().integer("batch_dims", 0);
  const auto rank = static_cast<int64_t>(shape.size());
  if (first < 0 || first >= static_cast<int64_t>(indices.shape.size()) ||
      first + indices.shape.back() > rank ||
      !std::equal(shape.begin(), shape.begin() + first, indices.shape.begin())) {
    return operation.shape_mismatch();
  }
  const int64_t depth = indices.shape.back();
  const int64_t count = indices.count() / depth;
  const int64_t length = product(shape, first + depth, rank);
  const int64_t each_sample = count / product(shape, 0, first);
  const auto start_of = [=](const Frame& frame, int64_t number) {
    int64_t slice = number / each_sample;
    for (int64_t i = 0; i < depth; ++i) {
      const int64_t index = frame.at<int64_t>(indices.buffer)[number * depth + i];
      slice = slice * shape[first + i] + checked_index(frame, index, shape[first + i]);
    }
    return slice * length;
  };
  return Places{indices, count, length, start_of};
}

Status plan_gather(const Operation& operation, Result<Places> found) {
  ASSIGN_OR_RETURN(const Places places, std::move(found));
  if (!is_within({places.count, places.length}, operation.output().count()) ||
      operation.output().count() != places.count * places.length) {
    return operation.shape_mismatch();
  }
  const Value data = operation.operand(kData, Layout::kRowMajor);
  const Value result =
      operation.planner().temporary(operation.output().shape, data.encoding, Layout::kRowMajor);
  operation.planner().emit({data, places.indices, result}, [=](const Frame& frame) {
    const int64_t bytes = places.length * size_of(data.type());
    for (int64_t number = 0; number < places.count; ++number) {
      kernels::copy_small(frame.at(result.buffer) + number * bytes,
                          element_at(frame, data, places.start_of(frame, number)), bytes);
    }
  });
  operation.define(result);
  return Status::ok();
}

enum class Merge { kReplace, kAdd, kMultiply, kMaximum, kMinimum };

float merged(Merge merge, float old, float update) {
  switch (merge) {
    case Merge::kAdd: return old + update;
    case Merge::kMultiply: return old * update;
    case Merge::kMaximum: return std::max(old, update);
    case Merge::kMinimum: return std::min(old, update);
    default: return update;
  }
}

// In the order of the indices, since several may name one place.
Status plan_scatter(const Operation& operation, Result<Places> found) {
  ASSIGN_OR_RETURN(const Places places, std::move(found));
  ASSIGN_OR_RETURN(const Merge merge,
                   operation.choice<Merge>("reduction", {"none", "add", "mul", "max", "min"}));
  RETURN_IF_ERROR(operation.expect_shape(operation.input(kData).shape));
  if (operation.input(kUpdates).count() != places.count * places.length) {
    return operation.shape_mismatch();
  }
  Planner& planner = operation.planner();
  const auto stored = [&](size_t number) {
    return merge == Merge::kReplace
               ? planner.in_encoding(operation.operand(number, Layout::kRowMajor),
                                     operation.output().encoding)
               : operation.real_operand(number, Layout::kRowMajor);
  };
  const Value updates = stored(kUpdates);
  const Value result = planner.copy_of(stored(kData));
  planner.emit({updates, places.indices, result}, [=](const Frame& frame) {
    const int64_t size = size_of(result.type());
    for (int64_t number = 0; number < places.count; ++number) {
      const int64_t start = places.start_of(frame, number);
      if (merge == Merge::kReplace) {
        kernels::copy_small(frame.at(result.buffer) + start * size,
                            element_at(frame, updates, number * places.length),
                            places.length * size);
        continue;
      }
      for (int64_t i = 0; i < places.length; ++i) {
        float& value = frame.at<float>(result.buffer)[start + i];
        value = merged(merge, value, frame.at<float>(updates.buffer)[number * places.length + i]);
      }
    }
  });
  operation.define(result);
  return Status::ok();
}

template <Status (*kPlan)(const Operation&, Result<Places>),
          Result<Places> (*kFind)(const Operation&)>
Status plan_at(const Operation& operation) {
  return kPlan(operation, kFind(operation));
}

}  // namespace

OperatorTable indexing_operators() {
  constexpr Computes kAny = Computes::kAnyType;
  return {
      {"Gather", 2, plan_at<plan_gather, find_slices>, kAny, "axis"},
      {"GatherElements", 2, plan_at<plan_gather, find_elements>, kAny, "axis"},
      {"GatherND", 2, plan_at<plan_gather, find_by_coordinates>, kAny, "batch_dims"},
      {"Scatter", 3, plan_at<plan_scatter, find_elements>, kAny, "axis"},
      {"ScatterElements", 3, plan_at<plan_scatter, find_elements>, kAny, "axis reduction"},
      {"ScatterND", 3, plan_at<plan_scatter, find_by_coordinates>, kAny, "reduction"},
  };
}

}  // namespace outcrop::emulator
