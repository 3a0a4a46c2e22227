// Steps that work along one axis of a value, whatever its layout.
#pragma once

#include <cstdint>
#include <vector>

#include "emulator/planner.h"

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
};

inline constexpr int64_t kFillIndex = -1;

// The value whose slices along `axis` are those of `source` at `indices`. They are within the axis,
// or kFillIndex for a slice of the real value `fill`.
Value take_slices(Planner& planner, const Value& source, size_t axis, std::vector<int64_t> indices,
                  double fill = 0);

// The same at positions between slices, by straight lines. `source` is float32.
Value interpolate_slices(Planner& planner, const Value& source, size_t axis,
                         std::vector<double> positions);

}  // namespace outcrop::emulator
