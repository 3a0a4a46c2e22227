#include "emulator/arena.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/aligned_buffer.h"
#include "base/arithmetic.h"

namespace outcrop::emulator {
namespace {

using Range = std::pair<int64_t, int64_t>;

int64_t lowest_gap(std::vector<Range> taken, int64_t size) {
  std::sort(taken.begin(), taken.end());
  int64_t offset = 0;
  for (const auto& [start, end] : taken) {
    if (offset + size <= start) {
      break;
    }
    offset = std::max(offset, round_up(end, kCacheLine));
  }
  return offset;
}

}  // namespace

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
  // For each period of some steps, the buffers placed so far that live in it. Only neighbours in
  // time are compared, so that a deep network takes no quadratic time.
  constexpr int64_t kPeriodSteps = 16;
  std::vector<std::vector<size_t>> periods;
  for (const size_t number : order) {
    const Lifetime& buffer = lifetimes[number];
    if (buffer.size == 0 || buffer.first_step > buffer.last_step) {
      continue;
    }
    const auto end = static_cast<size_t>(buffer.last_step / kPeriodSteps + 1);
    periods.resize(std::max(periods.size(), end));
    std::vector<Range> taken;
    for (auto period = static_cast<size_t>(buffer.first_step / kPeriodSteps); period < end;
         ++period) {
      for (const size_t other_number : periods[period]) {
        const Lifetime& other = lifetimes[other_number];
        // Each is counted in the period in which both first live.
        const int64_t meeting = std::max(other.first_step, buffer.first_step);
        if (meeting <= std::min(other.last_step, buffer.last_step) &&
            static_cast<size_t>(meeting / kPeriodSteps) == period) {
          taken.emplace_back(layout.offsets[other_number],
                             layout.offsets[other_number] + other.size);
        }
      }
      periods[period].push_back(number);
    }
    layout.offsets[number] = lowest_gap(std::move(taken), buffer.size);
    layout.size = std::max(layout.size, layout.offsets[number] + buffer.size);
  }
  return layout;
}

}  // namespace outcrop::emulator
