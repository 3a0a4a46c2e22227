#include "base/shape.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "base/arithmetic.h"

namespace outcrop {

int64_t product(const Shape& shape, size_t first, size_t last) {
  int64_t count = 1;
  for (size_t axis = first; axis < last; ++axis) {
    count *= shape[axis];
  }
  return count;
}

bool is_within(const Shape& shape, int64_t limit) {
  int64_t count = 1;
  for (const int64_t size : shape) {
    if (size < 0 || size > limit / count) {
      return false;
    }
    count *= std::max<int64_t>(size, 1);
  }
  return true;
}

Strides strides_of(const Shape& shape, Layout layout) {
  if (layout == Layout::kChannelsLast && is_image(shape)) {
    const int64_t pixel = shape[kChannelAxis];
    const int64_t row = pixel * shape[kColumnAxis];
    return {row * shape[kRowAxis], 1, row, pixel};
  }
  Strides strides(shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    strides[axis] = product(shape, axis + 1, shape.size());
  }
  return strides;
}

bool has_one_layout(const Shape& shape) {
  return !is_image(shape) || shape[kChannelAxis] == 1 || shape[kRowAxis] * shape[kColumnAxis] == 1;
}

bool is_broadcastable(const Shape& shape, const Shape& target) {
  const auto fits = [](int64_t size, int64_t wanted) { return size == wanted || size == 1; };
  return shape.size() <= target.size() &&
         std::equal(shape.rbegin(), shape.rend(), target.rbegin(), fits);
}

Strides broadcast_strides(const Shape& shape, const Strides& strides, const Shape& target) {
  Strides result(target.size(), 0);
  const size_t added_axes = target.size() - shape.size();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    result[added_axes + axis] = shape[axis] == 1 ? 0 : strides[axis];
  }
  return result;
}

std::optional<Shape> broadcast_together(const Shape& left, const Shape& right) {
  Shape shape = left.size() >= right.size() ? left : right;
  const Shape& shorter = left.size() >= right.size() ? right : left;
  std::transform(shorter.rbegin(), shorter.rend(), shape.rbegin(), shape.rbegin(),
                 [](int64_t other, int64_t size) { return size == 1 ? other : size; });
  return is_broadcastable(shorter, shape) ? std::optional(shape) : std::nullopt;
}

Result<size_t> resolve_axis(int64_t axis, const Shape& shape) {
  const auto rank = static_cast<int64_t>(shape.size());
  if (axis < -rank || axis >= rank) {
    return Status::invalid_model("the shape {} has no axis {}", to_string(shape), axis);
  }
  return static_cast<size_t>(axis < 0 ? axis + rank : axis);
}

Result<std::vector<bool>> mark_axes(const std::vector<int64_t>& axes, const Shape& shape) {
  std::vector<bool> marks(shape.size(), false);
  for (const int64_t given : axes) {
    ASSIGN_OR_RETURN(const size_t axis, resolve_axis(given, shape));
    marks[axis] = true;
  }
  return marks;
}

std::vector<int64_t> axis_range(size_t first, size_t last) {
  std::vector<int64_t> axes(std::max(first, last) - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

SliceRange SliceRange::of(int64_t start, int64_t end, int64_t step, int64_t axis_size) {
  if (step == 0 || axis_size == 0) {
    return {};
  }
  const auto position = [&](int64_t index, int64_t lowest) {
    const int64_t from_front = index < 0 ? index + axis_size : index;
    return std::clamp(from_front, lowest, step > 0 ? axis_size : axis_size - 1);
  };
  const int64_t first = position(start, 0);
  const int64_t distance = step > 0 ? position(end, 0) - first : first - position(end, -1);
  step = std::clamp(step, -axis_size, axis_size);
  return {first, step, divide_up(std::max<int64_t>(distance, 0), std::abs(step))};
}

std::string to_string(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

}  // namespace outcrop
