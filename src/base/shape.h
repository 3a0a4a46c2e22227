// Tensor shapes, and the two orders in which a dense tensor can lie in memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/status.h"
#include "rknn_api.h"

namespace outcrop {

// Always the logical shape: NCHW when 4-D, whatever the layout.
using Shape = std::vector<int64_t>;

// Elements from one index to the next, for each axis of a shape.
using Strides = std::vector<int64_t>;

inline constexpr size_t kMaxRank = RKNN_MAX_DIMS;
inline constexpr size_t kImageRank = 4;

enum ImageAxis : size_t { kBatchAxis = 0, kChannelAxis = 1, kRowAxis = 2, kColumnAxis = 3 };

enum class Layout {
  kRowMajor,
  kChannelsLast,  // NHWC. The same as row-major for a shape that is not 4-D.
};

inline bool is_image(const Shape& shape) { return shape.size() == kImageRank; }

// Grey, RGB or RGBA, which the NPU reads as they are.
inline bool is_picture(const Shape& shape) {
  return is_image(shape) &&
         (shape[kChannelAxis] == 1 || shape[kChannelAxis] == 3 || shape[kChannelAxis] == 4);
}

// The product of the axes from `first` up to, but without, `last`.
int64_t product(const Shape& shape, size_t first, size_t last);

inline int64_t element_count(const Shape& shape) { return product(shape, 0, shape.size()); }

// The shape itself if it is 4-D, and else one row of its elements.
inline Shape as_image(const Shape& shape) {
  return is_image(shape) ? shape : Shape{1, 1, 1, element_count(shape)};
}

// Whether a shape from outside is safe to compute with: no negative axis, and at most `limit`
// elements, also if its empty axes are left out.
bool is_within(const Shape& shape, int64_t limit);

Strides strides_of(const Shape& shape, Layout layout);

// Whether both layouts put every element in the same place, as with one channel or one pixel.
bool has_one_layout(const Shape& shape);

// Strides that repeat a tensor over `target`, by numpy's rule. It must be broadcastable.
Strides broadcast_strides(const Shape& shape, const Strides& strides, const Shape& target);
bool is_broadcastable(const Shape& shape, const Shape& target);
// The shape that both repeat to, if there is one.
std::optional<Shape> broadcast_together(const Shape& left, const Shape& right);

// An axis as ONNX gives it, where -1 is the last.
Result<size_t> resolve_axis(int64_t axis, const Shape& shape);
// For each axis of the shape, whether it is one of `axes`.
Result<std::vector<bool>> mark_axes(const std::vector<int64_t>& axes, const Shape& shape);
// first, first + 1, ... up to, but without, `last`.
std::vector<int64_t> axis_range(size_t first, size_t last);

// What Python's [start:end:step] takes from an axis. A step of 0 takes nothing.
struct SliceRange {
  int64_t first = 0;
  int64_t step = 1;
  int64_t size = 0;

  static SliceRange of(int64_t start, int64_t end, int64_t step, int64_t axis_size);
};

// Such as "[1, 3, 224, 224]".
std::string to_string(const Shape& shape);

}  // namespace outcrop
