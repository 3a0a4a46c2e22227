// Steps that work along one axis of a value, whatever its layout.
#pragma once

#include <cstdint>
#include <vector>

#include "emulator/planner.h"
#include "model/resize_method.h"

namespace outcrop::emulator {

// A dense value in memory, as [outer][size][inner].
struct AxisSplit {
  int64_t outer;
  int64_t size;
  int64_t inner;

  static AxisSplit of(const Value& value, size_t axis) {
    const int64_t inner = value.strides()[axis];
    return {value.count() / (value.shape[axis] * inner), value.shape[axis], inner};
  }

  // The lines along the axis are numbered through the other axes. This is where one starts.
  int64_t line_count() const { return outer * inner; }
  int64_t start_of(int64_t line) const { return line / inner * size * inner + line % inner; }
};

inline constexpr int64_t kFillIndex = -1;

// The value whose slices along `axis` are those of `source` at `indices`. They are within the axis,
// or kFillIndex for a slice of the real value `fill`.
Value take_slices(Planner& planner, const Value& source, size_t axis,
                  const std::vector<int64_t>& indices, double fill = 0);

// One term of a weighted sum of slices. The index may be kFillIndex.
using Tap = ResizeTap;
static_assert(Tap::kOutside == kFillIndex);

// Each slice of the result is such a sum. `taps` is [result's size][an even number of Tap], and
// `source` is float32.
Value blend_slices(Planner& planner, const Value& source, size_t axis, const Value& taps,
                   float fill);

}  // namespace outcrop::emulator
