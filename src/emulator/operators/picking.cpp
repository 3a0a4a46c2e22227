#include "emulator/operators/picking.h"

#include <algorithm>
#include <utility>

#include "base/arithmetic.h"
#include "kernels/strided_copy.h"

namespace outcrop::emulator {

Value pick_elements(Planner& planner, const Shape& shape, std::vector<Value> sources, Picker pick) {
  constexpr int64_t kTaskElements = 4096;
  Value result = planner.temporary(shape, sources.front().encoding, Layout::kRowMajor);
  sources.push_back(result);
  planner.emit(sources, [result, pick = std::move(pick)](const Frame& frame) {
    const int64_t size = size_of(result.type());
    frame.threads.run(divide_up(result.count(), kTaskElements), [&](int64_t task, int /*thread*/) {
      const int64_t first = task * kTaskElements;
      const int64_t end = std::min(first + kTaskElements, result.count());
      Index index = index_at(first, result.shape);
      for (int64_t position = first; position < end; ++position, advance(index, result.shape)) {
        if (const uint8_t* element = pick(frame, index, position)) {
          kernels::copy_small(frame.at(result.buffer) + position * size, element, size);
        }
      }
    });
  });
  return result;
}

int64_t checked_index(const Frame& frame, int64_t index, int64_t size) {
  const int64_t place = from_front(index, size);
  if (place < 0) {
    frame.fail("an index lies outside its axis; check the inputs that it comes from");
  }
  return std::max<int64_t>(place, 0);
}

}  // namespace outcrop::emulator
