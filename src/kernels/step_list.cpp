#include "kernels/step_list.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>
#include <vector>

#include "base/pages.h"

namespace outcrop::kernels {
namespace {

constexpr int64_t kLongestList = int64_t{256} * 1024;
// Stands for infinity: from here on, floats cannot tell whole numbers apart.
constexpr int64_t kFarthest = int64_t{1} << 24;

// Numbers from `first` on, up to the next run's, that have one result.
struct Run {
  int64_t first;
  uint8_t step;
};

class RunFinder {
 public:
  explicit RunFinder(const Transform& how) : how_(how) {}

  // A line never turns back, so equal results at both ends hold for all between.
  void add(const Line& line, int64_t first, int64_t last) {
    const uint8_t last_step = step_at(line, last);
    for (;;) {
      const uint8_t step = step_at(line, first);
      if (runs.empty() || runs.back().step != step) {
        runs.push_back({first, step});
      }
      if (step == last_step) {
        return;
      }
      for (int64_t same = std::exchange(first, last); first - same > 1;) {
        const int64_t middle = same + (first - same) / 2;
        (step_at(line, middle) == step ? same : first) = middle;
      }
    }
  }

  std::vector<Run> runs;

 private:
  uint8_t step_at(const Line& line, int64_t x) const {
    const float value = line.intercept + line.slope * static_cast<float>(x);
    // In this order NaN becomes the lower limit.
    const float inside = std::min(std::max(how_.low, value), how_.high);
    return static_cast<uint8_t>(static_cast<int32_t>(std::rint(inside)) + how_.zero_point);
  }

  const Transform& how_;
};

}  // namespace

std::optional<StepList> list_steps(const Transform& how) {
  const Segments& table = how.table;
  const float width = 1 / table.segments_per_unit;
  if (!(width >= 1 && width * table.last < kLongestList) || width != std::floor(width)) {
    return std::nullopt;
  }
  const auto last = static_cast<int64_t>(table.last);
  const auto start_of = [&](int64_t segment) {
    return (segment - static_cast<int64_t>(table.origin)) * static_cast<int64_t>(width);
  };
  RunFinder finder(how);
  for (int64_t segment = 0; segment <= last; ++segment) {
    finder.add(table.lines[segment], segment == 0 ? -kFarthest : start_of(segment),
               segment == last ? kFarthest : start_of(segment + 1) - 1);
  }

  std::vector<Run>& runs = finder.runs;
  const int64_t first = runs.size() > 1 ? std::min<int64_t>(runs[1].first - 1, 0) : 0;
  const int64_t end = std::max<int64_t>(runs.back().first, 0) + 1;
  if (end - first > kLongestList) {
    return std::nullopt;
  }
  StepList list = {first, buffer_to_fill(end - first)};
  runs.front().first = first;
  for (size_t number = 0; number < runs.size(); ++number) {
    const int64_t next = number + 1 < runs.size() ? runs[number + 1].first : end;
    std::memset(list.steps.data() + runs[number].first - first, runs[number].step,
                next - runs[number].first);
  }
  return list;
}

}  // namespace outcrop::kernels
