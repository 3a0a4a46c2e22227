// Products of matrices that only a run knows, in float32.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/arithmetic.h"
#include "emulator/planner.h"
#include "kernels/panels.h"

namespace outcrop::emulator {

// A value in memory as row-major matrices.
struct Matrices {
  Value value;
  int64_t rows;
  int64_t columns;

  int64_t count() const { return value.count() / (rows * columns); }
  float* row(const Frame& frame, int64_t matrix, int64_t number) const {
    return frame.at<float>(value.buffer) + (matrix * rows + number) * columns;
  }
};

// Matrices that others are multiplied by, in the order that the kernels read.
class Factors {
 public:
  // Adds the step that brings them into that order.
  static Result<Factors> pack(Planner& planner, const Matrices& matrices);

  // A step that calls multiply() touches this.
  const Value& value() const { return packed_; }
  // What multiply() may write to.
  int64_t product_bytes() const;

  // Up to kTilePixels rows, times one of the matrices.
  void multiply(const Frame& frame, int64_t matrix, const float* rows, int64_t row_count,
                float* product) const;

 private:
  const kernels::Kernels* kernels_ = nullptr;
  kernels::Panels panels_;
  Value packed_;
  std::vector<int32_t> row_offsets_;
};

// Calls function(matrix, first row, row count, scratch) for all rows of `matrices`, in parallel.
template <typename Function>
void for_row_tiles(const Frame& frame, const Matrices& matrices, const Function& function) {
  const int64_t tiles = divide_up(matrices.rows, kernels::kTilePixels);
  frame.threads.run(matrices.count() * tiles, [&](int64_t task, int thread) {
    const int64_t first = task % tiles * kernels::kTilePixels;
    function(task / tiles, first, std::min(kernels::kTilePixels, matrices.rows - first),
             reinterpret_cast<float*>(frame.scratch_of(thread)));
  });
}

// A step that multiplies each matrix of `left` by that of `right`.
Status emit_product(Planner& planner, const Matrices& left, const Matrices& right,
                    const Matrices& result);

}  // namespace outcrop::emulator
