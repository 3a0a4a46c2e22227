#pragma once

#include <algorithm>
#include <cstdint>

#include "base/arithmetic.h"

namespace outcrop::emulator {

// A range in parts of whole units, which differ by one unit at most. So threads that take equally
// many end together.
class EvenParts {
 public:
  struct Part {
    int64_t first;
    int64_t end;
  };

  EvenParts() = default;
  EvenParts(int64_t size, int64_t unit, int64_t wanted_count)
      : size_(size),
        unit_(unit),
        units_(divide_up(size, unit)),
        count_(std::min(wanted_count, units_)) {}

  int64_t count() const { return count_; }
  int64_t longest() const { return std::min(divide_up(units_, count_) * unit_, size_); }
  Part operator[](int64_t number) const { return {start_of(number), start_of(number + 1)}; }

 private:
  int64_t start_of(int64_t number) const {
    return std::min(number * units_ / count_ * unit_, size_);
  }

  int64_t size_ = 0;
  int64_t unit_ = 1;
  int64_t units_ = 0;
  int64_t count_ = 0;
};

}  // namespace outcrop::emulator
