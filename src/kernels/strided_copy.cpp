#include "kernels/strided_copy.h"

#include <algorithm>
#include <cstdlib>

#include "base/arithmetic.h"
#include "kernels/turn_square.h"

namespace outcrop::kernels {
namespace {

// A tile's source and target fit the first-level cache together.
constexpr int64_t kTileBytes = int64_t{16} * 1024;
constexpr int64_t kShortestInnerLoop = 16;

// With kUnitBytes of 0 the size is not known to the compiler.
template <int64_t kUnitBytes>
void copy_units(const uint8_t* source, uint8_t* target, CopyAxis rows, CopyAxis columns,
                int64_t unit_bytes) {
  for (int64_t row = 0; row < rows.size; ++row) {
    const uint8_t* from = source + row * rows.source_stride;
    uint8_t* to = target + row * rows.target_stride;
#pragma GCC unroll 4
    for (int64_t column = 0; column < columns.size; ++column) {
      if constexpr (kUnitBytes > 0) {
        std::memcpy(to + column * columns.target_stride, from + column * columns.source_stride,
                    kUnitBytes);
      } else {
        copy_small(to + column * columns.target_stride, from + column * columns.source_stride,
                   unit_bytes);
      }
    }
  }
}

// Where one side's rows and the other's columns lie side by side, squares of units turn at once.
template <typename Unit>
void copy_or_turn(const uint8_t* source, uint8_t* target, CopyAxis rows, CopyAxis columns) {
  constexpr int64_t kUnit = sizeof(Unit);
  constexpr int64_t kSide = kSquareSide<Unit>;
  const auto turns = [](CopyAxis along_source, CopyAxis along_target) {
    return along_source.source_stride == kUnit && along_target.target_stride == kUnit &&
           along_source.size >= kSide && along_target.size >= kSide;
  };
  if (turns(columns, rows)) {
    std::swap(rows, columns);
  } else if (!turns(rows, columns)) {
    return copy_units<kUnit>(source, target, rows, columns, kUnit);
  }
  // The last square of each axis overlaps the one before.
  for (int64_t next_row = 0; next_row < rows.size; next_row += kSide) {
    const int64_t row = std::min(next_row, rows.size - kSide);
    for (int64_t next_column = 0; next_column < columns.size; next_column += kSide) {
      const int64_t column = std::min(next_column, columns.size - kSide);
      turn_square<Unit>(source + row * kUnit + column * columns.source_stride,
                        columns.source_stride, target + row * rows.target_stride + column * kUnit,
                        rows.target_stride);
    }
  }
}

// The axes that matter, the target's slowest first, with neighbours merged where they can be.
std::vector<CopyAxis> merged_axes(const Shape& shape, const Strides& source, const Strides& target,
                                  int64_t element_size) {
  std::vector<CopyAxis> axes;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) {
      axes.push_back({shape[axis], source[axis] * element_size, target[axis] * element_size});
    }
  }
  std::sort(axes.begin(), axes.end(), [](const CopyAxis& left, const CopyAxis& right) {
    return left.target_stride > right.target_stride;
  });
  std::vector<CopyAxis> merged;
  for (const CopyAxis& axis : axes) {
    if (!merged.empty() && merged.back().source_stride == axis.size * axis.source_stride &&
        merged.back().target_stride == axis.size * axis.target_stride) {
      merged.back() = {merged.back().size * axis.size, axis.source_stride, axis.target_stride};
    } else {
      merged.push_back(axis);
    }
  }
  return merged;
}

}  // namespace

void copy_plane(const uint8_t* source, uint8_t* target, CopyAxis rows, CopyAxis columns,
                int64_t unit_bytes) {
  constexpr int64_t kHalfVector = 8;
  constexpr int64_t kVector = 16;
  switch (unit_bytes) {
    case 1: return copy_or_turn<uint8_t>(source, target, rows, columns);
    case 2: return copy_or_turn<uint16_t>(source, target, rows, columns);
    case 4: return copy_or_turn<uint32_t>(source, target, rows, columns);
    case kHalfVector: return copy_units<kHalfVector>(source, target, rows, columns, unit_bytes);
    case kVector: return copy_units<kVector>(source, target, rows, columns, unit_bytes);
    case 2 * kVector: return copy_units<2 * kVector>(source, target, rows, columns, unit_bytes);
    case 4 * kVector: return copy_units<4 * kVector>(source, target, rows, columns, unit_bytes);
    default: return copy_units<0>(source, target, rows, columns, unit_bytes);
  }
}

StridedCopy::StridedCopy(const Shape& shape, const Strides& source, const Strides& target,
                         int64_t element_size)
    : unit_bytes_(element_size), outer_(merged_axes(shape, source, target, element_size)) {
  if (element_count(shape) == 0) {
    return;
  }
  if (!outer_.empty() && outer_.back().source_stride == element_size &&
      outer_.back().target_stride == element_size) {
    unit_bytes_ *= outer_.back().size;
    outer_.pop_back();
  }
  // The plane has the fastest axis of each side, so that both use whole cache lines.
  if (!outer_.empty()) {
    columns_ = outer_.back();
    outer_.pop_back();
  }
  if (!outer_.empty()) {
    const auto fastest = std::min_element(
        outer_.begin(), outer_.end(), [](const CopyAxis& left, const CopyAxis& right) {
          return std::abs(left.source_stride) < std::abs(right.source_stride);
        });
    rows_ = *fastest;
    outer_.erase(fastest);
  }
  if (columns_.size < std::min(kShortestInnerLoop, rows_.size)) {
    std::swap(rows_, columns_);
  }

  const int64_t tile_units = divide_up(kTileBytes, unit_bytes_);
  tile_columns_ = std::min(columns_.size, std::max(kCacheLine, tile_units / rows_.size));
  tile_rows_ = std::min(rows_.size, divide_up(tile_units, tile_columns_));
  task_count_ = divide_up(rows_.size, tile_rows_) * divide_up(columns_.size, tile_columns_);
  for (const CopyAxis& axis : outer_) {
    task_count_ *= axis.size;
  }
}

void StridedCopy::run(const uint8_t* source, uint8_t* target, ThreadPool& pool) const {
  // Small planes go to the threads in groups.
  const int64_t group = divide_up(kTileBytes, tile_rows_ * tile_columns_ * unit_bytes_);
  pool.run(divide_up(task_count_, group), [&](int64_t number, int /*thread*/) {
    const int64_t end = std::min((number + 1) * group, task_count_);
    for (int64_t task = number * group; task < end; ++task) {
      run_task(source, target, task);
    }
  });
}

void StridedCopy::run_task(const uint8_t* source, uint8_t* target, int64_t task) const {
  // Takes this axis's digit off `task`, moves to its tile, and returns the tile's extent.
  const auto enter = [&](CopyAxis axis, int64_t tile_size) {
    const int64_t tiles = divide_up(axis.size, tile_size);
    const int64_t first = task % tiles * tile_size;
    task /= tiles;
    source += first * axis.source_stride;
    target += first * axis.target_stride;
    axis.size = std::min(tile_size, axis.size - first);
    return axis;
  };
  const CopyAxis rows = enter(rows_, tile_rows_);
  const CopyAxis columns = enter(columns_, tile_columns_);
  for (auto axis = outer_.rbegin(); axis != outer_.rend(); ++axis) {
    enter(*axis, 1);
  }
  copy_plane(source, target, rows, columns, unit_bytes_);
}

}  // namespace outcrop::kernels
