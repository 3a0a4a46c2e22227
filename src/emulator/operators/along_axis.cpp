#include "emulator/operators/along_axis.h"

#include <Eigen/Core>

#include <algorithm>

#include "base/arithmetic.h"
#include "kernels/strided_copy.h"

namespace outcrop::emulator {
namespace {

Value resized(Planner& planner, const Value& source, size_t axis, size_t size) {
  Shape shape = source.shape;
  shape[axis] = static_cast<int64_t>(size);
  return planner.temporary(shape, source.encoding, source.layout);
}

constexpr int64_t kTaskElements = int64_t{32} * 1024;

// Slices that follow each other on both sides, in elements.
struct Run {
  int64_t source;  // Or kFillIndex.
  int64_t target;
  int64_t count;
};

std::vector<Run> find_runs(const std::vector<int64_t>& indices, int64_t slice) {
  std::vector<Run> runs;
  for (size_t number = 0; number < indices.size(); ++number) {
    const bool is_filled = indices[number] == kFillIndex;
    const int64_t previous = is_filled ? kFillIndex : indices[number] - 1;
    if (number > 0 && indices[number - 1] == previous && (is_filled || previous >= 0) &&
        runs.back().count < kTaskElements) {
      runs.back().count += slice;
    } else {
      runs.push_back({is_filled ? kFillIndex : indices[number] * slice,
                      static_cast<int64_t>(number) * slice, slice});
    }
  }
  return runs;
}

// Calls function(outer, index) for each slice of a result, in parallel.
template <typename Function>
void for_each_slice(const Frame& frame, AxisSplit result, const Function& function) {
  const int64_t slices = result.outer * result.size;
  const int64_t task_slices = divide_up(kTaskElements, result.inner);
  frame.threads.run(divide_up(slices, task_slices), [&](int64_t task, int /*thread*/) {
    const int64_t first = task * task_slices;
    int64_t outer = first / result.size;
    int64_t index = first % result.size;
    for (int64_t left = std::min(task_slices, slices - first); left > 0; --left) {
      function(outer, index);
      if (++index == result.size) {
        index = 0;
        ++outer;
      }
    }
  });
}

}  // namespace

Value take_slices(Planner& planner, const Value& source, size_t axis,
                  const std::vector<int64_t>& indices, double fill) {
  Value result = resized(planner, source, axis, indices.size());
  const AxisSplit from = AxisSplit::of(source, axis);
  const int64_t size = size_of(source.type());
  const std::vector<Run> runs = find_runs(indices, from.inner);
  int64_t longest_fill = 0;
  for (const Run& run : runs) {
    longest_fill = std::max(longest_fill, run.source == kFillIndex ? run.count : 0);
  }
  std::vector<uint8_t> filled(longest_fill * size);
  for (int64_t i = 0; i < longest_fill; ++i) {
    store_element(source.type(), filled.data(), i,
                  fill / source.encoding.scale + source.encoding.zero_point);
  }
  const int64_t source_line = from.size * from.inner;
  const int64_t target_line = result.count() / from.outer;
  const auto run_count = static_cast<int64_t>(runs.size());
  const AxisSplit all_runs = {from.outer, run_count, divide_up(target_line, run_count)};
  planner.emit({source, result}, [=](const Frame& frame) {
    const uint8_t* input = frame.at(source.buffer);
    uint8_t* output = frame.at(result.buffer);
    for_each_slice(frame, all_runs, [&](int64_t outer, int64_t number) {
      const Run& run = runs[number];
      const uint8_t* slices = run.source == kFillIndex
                                  ? filled.data()
                                  : input + (outer * source_line + run.source) * size;
      kernels::copy_small(output + (outer * target_line + run.target) * size, slices,
                          run.count * size);
    });
  });
  return result;
}

Value blend_slices(Planner& planner, const Value& source, size_t axis, const Value& taps,
                   float fill) {
  using Slice = Eigen::Map<const Eigen::ArrayXf>;
  Value result = resized(planner, source, axis, taps.shape[0]);
  const AxisSplit from = AxisSplit::of(source, axis);
  const AxisSplit to = AxisSplit::of(result, axis);
  const int64_t width = taps.shape[1];
  planner.emit({source, taps, result}, [=](const Frame& frame) {
    const auto inner = static_cast<Eigen::Index>(from.inner);
    for_each_slice(frame, to, [&](int64_t outer, int64_t index) {
      const float* slices = frame.at<float>(source.buffer) + outer * from.size * inner;
      const auto term = [&](const Tap& tap) {
        return Slice(slices + tap.index * from.inner, inner) * tap.weight;
      };
      const Tap* own = frame.at<Tap>(taps.buffer) + index * width;
      Eigen::Map<Eigen::ArrayXf> sum(
          frame.at<float>(result.buffer) + (outer * to.size + index) * inner, inner);
      if (own[0].index == kFillIndex) {
        sum.setConstant(fill);
        return;
      }
      sum = term(own[0]) + term(own[1]);
      for (int64_t tap = 2; tap < width; tap += 2) {
        sum += term(own[tap]) + term(own[tap + 1]);
      }
    });
  });
  return result;
}

}  // namespace outcrop::emulator
