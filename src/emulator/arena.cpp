#include "emulator/arena.h"

#include <algorithm>
#include <numeric>

#include "base/aligned_buffer.h"
#include "base/arithmetic.h"

namespace outcrop::emulator {

// Largest first, each in the lowest gap that is free for its whole life. On real networks that is
// at or near the least possible (Pisarchyk and Lee, 2020).
ArenaLayout lay_out_arena(const std::vector<Lifetime>& lifetimes) {
  std::vector<size_t> order(lifetimes.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](size_t left, size_t right) {
    return lifetimes[left].size > lifetimes[right].size;
  });

  ArenaLayout layout;
  layout.offsets.resize(lifetimes.size());
  std::vector<size_t> placed;  // By offset.
  for (const size_t number : order) {
    const Lifetime& buffer = lifetimes[number];
    int64_t offset = 0;
    for (const size_t other_number : placed) {
      const Lifetime& other = lifetimes[other_number];
      if (other.last_step < buffer.first_step || buffer.last_step < other.first_step) {
        continue;
      }
      if (offset + buffer.size <= layout.offsets[other_number]) {
        break;
      }
      offset = std::max(offset, round_up(layout.offsets[other_number] + other.size, kCacheLine));
    }
    layout.offsets[number] = offset;
    layout.size = std::max(layout.size, offset + buffer.size);
    const auto is_above = [&](size_t other) { return layout.offsets[other] > offset; };
    placed.insert(std::find_if(placed.begin(), placed.end(), is_above), number);
  }
  return layout;
}

}  // namespace outcrop::emulator
