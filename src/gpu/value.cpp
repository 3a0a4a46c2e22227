#include "gpu/value.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace outcrop::gpu {

AxisOrder row_major(const Shape& shape) {
  AxisOrder order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  return order;
}

AxisOrder channels_last(const Shape& shape) {
  AxisOrder order = row_major(shape);
  if (order.size() > kRowAxis) {
    std::rotate(order.begin() + kChannelAxis, order.begin() + kRowAxis, order.end());
  }
  return order;
}

AxisOrder host_order(const Shape& shape) {
  return is_image(shape) ? channels_last(shape) : row_major(shape);
}

Strides dense_strides(const Shape& shape, const AxisOrder& order) {
  Strides strides(shape.size());
  int64_t stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    strides[*axis] = stride;
    stride *= shape[*axis];
  }
  return strides;
}

bool Value::is_dense_in(const AxisOrder& order) const {
  const Strides dense = dense_strides(shape, order);
  return std::all_of(order.begin(), order.end(),
                     [&](size_t axis) { return shape[axis] == 1 || strides[axis] == dense[axis]; });
}

AxisOrder Value::order() const {
  // Axes of size 1 may fit anywhere. For an image they go where a convolution wants them.
  AxisOrder axes = host_order(shape);
  if (!is_dense_in(axes)) {
    std::stable_sort(axes.begin(), axes.end(), [&](size_t left, size_t right) {
      return std::abs(strides[left]) > std::abs(strides[right]);
    });
  }
  return axes;
}

Value Value::transposed(const AxisOrder& axes) const {
  Value result = *this;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    result.shape[axis] = shape[axes[axis]];
    result.strides[axis] = strides[axes[axis]];
  }
  return result;
}

Value Value::sliced(size_t axis, SliceRange range) const {
  Value result = *this;
  result.offset += range.first * strides[axis];
  result.strides[axis] *= range.size > 1 ? range.step : 1;
  result.shape[axis] = range.size;
  return result;
}

Value Value::repeated(const Shape& target) const {
  return {buffer, encoding, target, broadcast_strides(shape, strides, target), offset};
}

// From the last axis on, each new axis takes its share of a run of old axes that follow each other
// in memory.
std::optional<Value> Value::reshaped(const Shape& target) const {
  Value result = {buffer, encoding, target, Strides(target.size()), offset};
  size_t unread = shape.size();
  int64_t run_size = 1;
  int64_t run_stride = 1;
  for (size_t axis = target.size(); axis-- > 0;) {
    while (run_size % target[axis] != 0) {
      --unread;
      if (run_size == 1) {
        run_stride = strides[unread];
      } else if (shape[unread] > 1 && strides[unread] != run_size * run_stride) {
        return std::nullopt;
      }
      run_size *= shape[unread];
    }
    result.strides[axis] = run_stride;
    run_stride *= target[axis];
    run_size /= target[axis];
  }
  return result;
}

}  // namespace outcrop::gpu
