// Tensors on the device. Each is a view with strides, so most movement costs no kernel.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/data_type.h"
#include "base/shape.h"

namespace outcrop::gpu {

// An index into Plan::buffers.
using BufferId = int;
inline constexpr BufferId kNoBuffer = -1;

inline constexpr Encoding kHalfValues = {DataType::kFloat16};

// The axes as they nest in memory, the outermost first.
using AxisOrder = std::vector<size_t>;

AxisOrder row_major(const Shape& shape);
// For any rank: axis 1 moves to the end.
AxisOrder channels_last(const Shape& shape);
// That of TensorAddresses: channels-last for an image, and else row-major.
AxisOrder host_order(const Shape& shape);

Strides dense_strides(const Shape& shape, const AxisOrder& order);

// The offset and the strides count elements. A stride may be 0 or negative.
struct Value {
  BufferId buffer = kNoBuffer;
  Encoding encoding;
  Shape shape;
  Strides strides;
  int64_t offset = 0;

  DataType type() const { return encoding.type; }
  int64_t count() const { return element_count(shape); }

  bool is_dense_in(const AxisOrder& order) const;
  // The order in which it is read fastest.
  AxisOrder order() const;

  // Axis i of the result is axis axes[i] of this.
  Value transposed(const AxisOrder& axes) const;
  Value sliced(size_t axis, SliceRange range) const;
  // By numpy's rule. It must be broadcastable.
  Value repeated(const Shape& target) const;
  // As many elements under another shape. Empty if no strides can say that.
  std::optional<Value> reshaped(const Shape& target) const;
};

}  // namespace outcrop::gpu
