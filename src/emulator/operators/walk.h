// Going through the elements of any shape, for the operators that need each one's coordinates.
#pragma once

#include <array>
#include <cstdint>

#include "base/shape.h"

namespace outcrop::emulator {

// The axes beyond a shape's rank are 0.
using Index = std::array<int64_t, kMaxRank>;

// Moves on in row-major order. Behind the last element it is false, and back at the first.
inline bool advance(Index& index, const Shape& shape) {
  for (size_t axis = shape.size(); axis-- > 0; index[axis] = 0) {
    if (++index[axis] < shape[axis]) {
      return true;
    }
  }
  return false;
}

// The coordinates of a row-major position.
inline Index index_at(int64_t position, const Shape& shape) {
  Index index{};
  for (size_t axis = shape.size(); axis-- > 0; position /= shape[axis]) {
    index[axis] = position % shape[axis];
  }
  return index;
}

inline int64_t position_of(const Index& index, const Strides& strides) {
  int64_t position = 0;
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    position += index[axis] * strides[axis];
  }
  return position;
}

// An index or axis as ONNX gives it, where -1 is the last. Negative if it lies outside.
inline int64_t from_front(int64_t index, int64_t size) {
  if (index < -size || index >= size) {
    return -1;
  }
  return index < 0 ? index + size : index;
}

// As mark_axes(), for a run: it allocates nothing. False for an axis outside, or one given twice.
inline bool mark_axes_in(Index& marks, const int64_t* axes, size_t count, size_t rank) {
  for (size_t i = 0; i < count; ++i) {
    const int64_t axis = from_front(axes[i], static_cast<int64_t>(rank));
    if (axis < 0 || ++marks[axis] > 1) {
      return false;
    }
  }
  return true;
}

}  // namespace outcrop::emulator
