// The plain form of the operators that copy single elements from places that a run decides.
#pragma once

#include <functional>
#include <vector>

#include "emulator/operators/walk.h"
#include "emulator/planner.h"

namespace outcrop::emulator {

// Gives the address of the element that belongs at an index of the result, which is at a row-major
// position. It may fail the run, and give null.
using Picker = std::function<const uint8_t*(const Frame&, const Index&, int64_t position)>;

// A row-major value of elements from `sources`, which are all that `pick` may read. The elements
// are stored like those of the first.
Value pick_elements(Planner& planner, const Shape& shape, std::vector<Value> sources, Picker pick);

inline const uint8_t* element_at(const Frame& frame, const Value& value, int64_t position) {
  return frame.at(value.buffer) + position * size_of(value.type());
}

// An index as ONNX gives it, where -1 is the last. A wrong one fails the run.
int64_t checked_index(const Frame& frame, int64_t index, int64_t size);

}  // namespace outcrop::emulator
