#include "emulator/arena.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/aligned_buffer.h"
#include "base/arithmetic.h"

namespace outcrop::emulator {
namespace {

using Range = std::pair<int64_t, int64_t>;

// The buffers that are placed so far, for some steps that follow each other. Only neighbours in
// time are compared, which keeps a deep network quick to plan.
struct Period {
  std::vector<size_t> living;
  std::vector<size_t> starting;
};

// A buffer is listed in each period of its life, so this bounds the lists.
constexpr int64_t kMostPeriods = 256;

int64_t choose_period_steps(const std::vector<Lifetime>& lifetimes) {
  int64_t last_step = 0;
  for (const Lifetime& buffer : lifetimes) {
    last_step = std::max(last_step, buffer.last_step);
  }
  return last_step / kMostPeriods + 1;
}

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
  const int64_t period_steps = choose_period_steps(lifetimes);
  std::vector<Period> periods(kMostPeriods);
  for (const size_t number : order) {
    const Lifetime& buffer = lifetimes[number];
    if (buffer.size == 0 || buffer.first_step > buffer.last_step) {
      continue;
    }
    const int64_t first = buffer.first_step / period_steps;
    std::vector<Range> taken;
    for (int64_t period = first; period <= buffer.last_step / period_steps; ++period) {
      Period& placed = periods[period];
      // So each neighbour is met once, however long both live.
      for (const size_t other_number : period == first ? placed.living : placed.starting) {
        const Lifetime& other = lifetimes[other_number];
        if (other.first_step <= buffer.last_step && buffer.first_step <= other.last_step) {
          taken.emplace_back(layout.offsets[other_number],
                             layout.offsets[other_number] + other.size);
        }
      }
      placed.living.push_back(number);
    }
    periods[first].starting.push_back(number);
    layout.offsets[number] = lowest_gap(std::move(taken), buffer.size);
    layout.size = std::max(layout.size, layout.offsets[number] + buffer.size);
  }
  return layout;
}

}  // namespace outcrop::emulator
