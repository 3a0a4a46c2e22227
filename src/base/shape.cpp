#include "base/shape.h"

#include <fmt/format.h>

#include <algorithm>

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

std::string to_string(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

}  // namespace outcrop
