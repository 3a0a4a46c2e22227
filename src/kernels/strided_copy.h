#pragma once

#include <cstdint>
#include <cstring>
#include <vector>

#include "base/shape.h"
#include "base/thread_pool.h"

namespace outcrop::kernels {

// Copies a few bytes, such as one pixel, without the cost of a call. The ranges do not overlap.
inline void copy_small(uint8_t* target, const uint8_t* source, int64_t size) {
  constexpr int64_t kVector = 16;
  constexpr int64_t kWord = 4;
  constexpr int64_t kLongest = 256;
  if (size > kLongest) {
    std::memcpy(target, source, size);
  } else if (size >= kVector) {
    for (int64_t done = 0; done < size - kVector; done += kVector) {
      std::memcpy(target + done, source + done, kVector);
    }
    std::memcpy(target + size - kVector, source + size - kVector, kVector);
  } else if (size >= kWord) {
    for (int64_t done = 0; done < size - kWord; done += kWord) {
      std::memcpy(target + done, source + done, kWord);
    }
    std::memcpy(target + size - kWord, source + size - kWord, kWord);
  } else if (size > 0) {
    target[0] = source[0];
    target[size / 2] = source[size / 2];
    target[size - 1] = source[size - 1];
  }
}

// One axis of a copy. The strides are in bytes.
struct CopyAxis {
  int64_t size = 1;
  int64_t source_stride = 0;
  int64_t target_stride = 0;
};

// Copies rows.size by columns.size units of `unit_bytes` each.
void copy_plane(const uint8_t* source, uint8_t* target, CopyAxis rows, CopyAxis columns,
                int64_t unit_bytes);

// A copy between two strided views of one shape, planned once. It serves every transposition,
// slice, concatenation, broadcast and change of layout.
class StridedCopy {
 public:
  // The strides are in elements. Those of the source may be 0 or negative.
  StridedCopy(const Shape& shape, const Strides& source, const Strides& target,
              int64_t element_size);

  // Allocates nothing.
  void run(const uint8_t* source, uint8_t* target, ThreadPool& pool) const;

 private:
  void run_task(const uint8_t* source, uint8_t* target, int64_t task) const;

  // A task is a tile of the plane of `rows_` and `columns_`, at one index of the outer axes.
  int64_t unit_bytes_;
  CopyAxis rows_;
  CopyAxis columns_;
  std::vector<CopyAxis> outer_;
  int64_t tile_rows_ = 1;
  int64_t tile_columns_ = 1;
  int64_t task_count_ = 0;
};

}  // namespace outcrop::kernels
