#pragma once

#include <cstddef>
#include <utility>

#include "common/model.h"

namespace example {

// A classifier's first output in the zero-copy flow, in a way that every SoC has.
class Scores {
 public:
  // Allocates and binds the memory.
  explicit Scores(const Context& context);

  // The class and the score of the last run's largest value.
  std::pair<size_t, float> best() const;

 private:
  float at(size_t number) const;

  rknn_tensor_attr attr_;
  Memory memory_;
};

}  // namespace example
