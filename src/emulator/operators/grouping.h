#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "emulator/operators/elementwise.h"

namespace outcrop::emulator {

// A value with some of its axes moved to the back. That makes lines of the elements that an
// operator sums together.
class Grouping {
 public:
  static Result<Grouping> create(const Shape& shape, const std::vector<int64_t>& axes);

  int64_t line_count() const { return line_count_; }
  int64_t line_size() const { return line_size_; }

  // A float32 copy of `value` in lines, which the operator may overwrite.
  Value group(const Operation& operation, const Value& value) const;
  // Back in the order of the shape. `layout` is only a wish.
  Value ungroup(Planner& planner, const Value& lines, Layout layout) const;

 private:
  View view_of(const Shape& shape) const;

  std::vector<size_t> order_;
  int64_t line_count_ = 1;
  int64_t line_size_ = 1;
};

// Some lines that follow each other.
struct Lines {
  float* data;
  int64_t size;
  int64_t count;
  int64_t first;  // The number of the first among all lines.

  float* line(int64_t number) const { return data + number * size; }
  Reals reals(int64_t number) const { return {line(number), static_cast<Eigen::Index>(size)}; }
};

void subtract_largest(const Lines& lines);
void apply_softmax(const kernels::Kernels& kernels, const Lines& lines);

using LineFunction = std::function<void(const Frame&, const Lines&)>;

// A step that hands all of values[0] to `function`, in parts that do not depend on the threads. It
// may also touch the other values.
void for_lines(Planner& planner, const std::vector<Value>& values, int64_t line_size,
               LineFunction function);

}  // namespace outcrop::emulator
