#include "emulator/operators/grouping.h"

#include <algorithm>
#include <utility>

#include "base/arithmetic.h"

namespace outcrop::emulator {

Result<Grouping> Grouping::create(const Shape& shape, const std::vector<int64_t>& axes) {
  ASSIGN_OR_RETURN(const std::vector<bool> is_summed, mark_axes(axes, shape));
  Grouping grouping;
  for (const bool summed : {false, true}) {
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (is_summed[axis] == summed) {
        grouping.order_.push_back(axis);
        (summed ? grouping.line_size_ : grouping.line_count_) *= shape[axis];
      }
    }
  }
  return grouping;
}

Value Grouping::group(const Operation& operation, const Value& value) const {
  Planner& planner = operation.planner();
  const Value lines = planner.temporary(value.shape, value.encoding, Layout::kRowMajor);
  planner.copy(value.shape, value, {0, value.strides()}, lines, view_of(value.shape));
  return planner.in_encoding(operation.as_reals(lines), kRealValues);
}

Value Grouping::ungroup(Planner& planner, const Value& lines, Layout layout) const {
  if (std::is_sorted(order_.begin(), order_.end())) {
    return lines;
  }
  return planner.gather(lines.shape, lines, view_of(lines.shape), layout);
}

View Grouping::view_of(const Shape& shape) const {
  View view = {0, Strides(shape.size())};
  int64_t stride = 1;
  for (auto axis = order_.rbegin(); axis != order_.rend(); ++axis) {
    view.strides[*axis] = stride;
    stride *= shape[*axis];
  }
  return view;
}

void subtract_largest(const Lines& lines) {
  for (int64_t number = 0; number < lines.count; ++number) {
    lines.reals(number) -= lines.reals(number).maxCoeff();
  }
}

void apply_softmax(const kernels::Kernels& kernels, const Lines& lines) {
  subtract_largest(lines);
  // All at once, since a line may be shorter than a vector.
  kernels.apply_curve(kernels::Curve::kExp, lines.data, lines.count * lines.size);
  for (int64_t number = 0; number < lines.count; ++number) {
    lines.reals(number) /= lines.reals(number).sum();
  }
}

void for_lines(Planner& planner, const std::vector<Value>& values, int64_t line_size,
               LineFunction function) {
  constexpr int64_t kTaskElements = 4096;
  const int64_t task_lines = divide_up(kTaskElements, line_size);
  planner.emit(values, [=, buffer = values[0].buffer, count = values[0].count() / line_size,
                        function = std::move(function)](const Frame& frame) {
    frame.threads.run(divide_up(count, task_lines), [&](int64_t task, int /*thread*/) {
      const int64_t first = task * task_lines;
      function(frame, {frame.at<float>(buffer) + first * line_size, line_size,
                       std::min(task_lines, count - first), first});
    });
  });
}

}  // namespace outcrop::emulator
