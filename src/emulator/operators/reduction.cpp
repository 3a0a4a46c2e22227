// Operators that sum or search along axes.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/arithmetic.h"
#include "emulator/operators.h"
#include "emulator/operators/along_axis.h"
#include "emulator/operators/elementwise.h"
#include "emulator/operators/grouping.h"
#include "emulator/operators/picking.h"
#include "emulator/operators/pooling.h"

namespace outcrop::emulator {
namespace {

using Reducer = std::function<float(Reals& line)>;

// `lines` has one line for each element of the result.
void plan_lines(const Operation& operation, const Value& lines, Reducer reduce) {
  const Value result = operation.real_result(Layout::kRowMajor);
  for_lines(
      operation.planner(), {lines, result}, lines.count() / result.count(),
      [buffer = result.buffer, reduce = std::move(reduce)](const Frame& frame, const Lines& some) {
        for (int64_t number = 0; number < some.count; ++number) {
          Reals line = some.reals(number);
          frame.at<float>(buffer)[some.first + number] = reduce(line);
        }
      });
  operation.define(result);
}

Status plan_along(const Operation& operation, const std::vector<int64_t>& axes, Reducer reduce) {
  ASSIGN_OR_RETURN(const Grouping grouping, Grouping::create(operation.input(0).shape, axes));
  if (grouping.line_count() != operation.output().count()) {
    return operation.shape_mismatch();
  }
  plan_lines(operation, grouping.group(operation, operation.operand(0)), std::move(reduce));
  return Status::ok();
}

// For axes that only a run knows: each element finds its place in the lines by itself.
Value group_by_operand(const Operation& operation) {
  Planner& planner = operation.planner();
  const Value input = operation.real_operand(0, Layout::kRowMajor);
  const Value axes = operation.integer_operand(1);
  const Shape& kept = operation.output().shape;
  const int64_t line_size = input.count() / element_count(kept);
  const auto pick = [=, strides = input.strides()](const Frame& frame, const Index& where,
                                                   int64_t /*position*/) {
    const size_t rank = input.shape.size();
    Index is_summed{};
    bool fits = mark_axes_in(is_summed, frame.at<int64_t>(axes.buffer), axes.count(), rank);
    int64_t rests[] = {where[0], where[1]};  // Of the kept axes, and of the summed ones.
    int64_t position = 0;
    size_t unmatched = kept.size();
    for (size_t axis = rank; fits && axis-- > 0;) {
      const int64_t size = input.shape[axis];
      if (is_summed[axis] == 0 || kept.size() == rank) {
        fits = unmatched > 0 && kept[unmatched - 1] == (is_summed[axis] == 0 ? size : 1);
        unmatched -= fits ? 1 : 0;
      }
      position += rests[is_summed[axis]] % size * strides[axis];
      rests[is_summed[axis]] /= size;
    }
    if (!fits || unmatched > 0) {
      frame.fail(kOtherShape);
    }
    return element_at(frame, input, position);
  };
  return pick_elements(planner, {element_count(kept), line_size}, {input, axes}, pick);
}

// The axes where the operand and the result differ. Where they have one rank, that says all.
Result<std::vector<int64_t>> axes_by_shapes(const Operation& operation) {
  const Shape& from = operation.input(0).shape;
  const Shape& to = operation.output().shape;
  std::vector<int64_t> axes = axis_range(0, from.size());
  if (from.size() == to.size()) {
    const auto is_kept = [&](int64_t axis) { return from[axis] == to[axis]; };
    axes.erase(std::remove_if(axes.begin(), axes.end(), is_kept), axes.end());
  } else if (element_count(to) > 1) {
    return Status::unsupported("the file does not hold its axes in a known form");
  }
  return axes;
}

Status plan_reduction(const Operation& operation, Reducer reduce) {
  if (!operation.are_constant({1})) {
    if (operation.input(0).count() % operation.output().count() != 0) {
      return operation.shape_mismatch();
    }
    plan_lines(operation, group_by_operand(operation), std::move(reduce));
    return Status::ok();
  }
  ASSIGN_OR_RETURN(std::vector<int64_t> axes,
                   operation.constant_integers(1, operation.attributes().integers("axes")));
  if (axes.empty()) {
    ASSIGN_OR_RETURN(axes, axes_by_shapes(operation));
  }
  return plan_along(operation, axes, std::move(reduce));
}

template <float (*kReduce)(Reals&)>
Status plan_reduce(const Operation& operation) {
  return plan_reduction(operation, kReduce);
}

Status plan_global_pool(const Operation& operation, Reducer reduce) {
  return plan_along(operation, axis_range(kRowAxis, operation.input(0).shape.size()),
                    std::move(reduce));
}

template <float (*kReduce)(Reals&)>
Status plan_pool(const Operation& operation) {
  return plan_global_pool(operation, kReduce);
}

Status plan_global_lp_pool(const Operation& operation) {
  return plan_global_pool(operation, [power = operation.attributes().real("p", 2)](Reals& line) {
    const auto add = [&](double sum, float x) { return sum + std::pow(std::abs(x), power); };
    return std::pow(std::accumulate(line.data(), line.data() + line.size(), 0.0, add), 1 / power);
  });
}

float sum(Reals& line) { return line.sum(); }
float mean(Reals& line) { return line.mean(); }
float product_of(Reals& line) { return line.prod(); }
float largest(Reals& line) { return line.maxCoeff(); }
float smallest(Reals& line) { return line.minCoeff(); }
float sum_of_sizes(Reals& line) { return line.abs().sum(); }
float sum_of_squares(Reals& line) { return line.square().sum(); }
float length(Reals& line) { return std::sqrt(sum_of_squares(line)); }
float log_of_sum(Reals& line) { return std::log(line.sum()); }

Status plan_global_average(const Operation& operation) {
  const bool has_pixels = operation.is_tuned() && is_image(operation.input(0).shape) &&
                          is_image(operation.output().shape) &&
                          operation.operand(0).layout == Layout::kChannelsLast;
  return has_pixels ? plan_mean_of_pixels(operation) : plan_pool<mean>(operation);
}

float log_of_sum_of_exponentials(Reals& line) {
  const float shift = std::isfinite(largest(line)) ? largest(line) : 0;
  for (float& value : line) {
    value = std::exp(value - shift);
  }
  return shift + log_of_sum(line);
}

// ---- Searching

template <int kSign>
Status plan_extreme_index(const Operation& operation) {
  constexpr int64_t kLongestExact = int64_t{1} << 24;
  ASSIGN_OR_RETURN(const size_t axis, operation.axis(0));
  if (operation.input(0).shape[axis] > kLongestExact) {
    return Status::unsupported("an axis of more than 2^24 elements is not implemented");
  }
  const bool takes_last = operation.attributes().flag("select_last_index");
  return plan_along(operation, {static_cast<int64_t>(axis)}, [=](Reals& line) {
    Eigen::Index best = 0;
    for (Eigen::Index i = 1; i < line.size(); ++i) {
      best =
          kSign * line[i] > kSign * line[best] || (takes_last && line[i] == line[best]) ? i : best;
    }
    return static_cast<float>(best);
  });
}

// Always sorted, and of equal values the first comes first. Either result may be unused.
Status plan_top_k(const Operation& operation) {
  const Value data = operation.real_operand(0, Layout::kRowMajor);
  ASSIGN_OR_RETURN(const size_t axis, operation.axis(-1));
  if (!operation.has_output(0) && !operation.has_output(1)) {
    return operation.shape_mismatch();
  }
  Shape shape = operation.output(operation.has_output(0) ? 0 : 1).shape;
  shape.resize(data.shape.size(), 0);
  const int64_t count = shape[axis];
  shape = data.shape;
  shape[axis] = count;
  if (count < 1 || count > data.shape[axis]) {
    return operation.shape_mismatch();
  }
  RETURN_IF_ERROR(operation.verify(1, 1, [=](const int64_t* k) { return *k == count; }));
  const float sign = operation.attributes().flag("largest", true) ? -1 : 1;
  Planner& planner = operation.planner();
  const Value values = planner.temporary(shape, kRealValues, Layout::kRowMajor);
  const Value indices = planner.temporary(shape, kIntegerValues, Layout::kRowMajor);
  const AxisSplit from = AxisSplit::of(data, axis);
  const AxisSplit to = AxisSplit::of(values, axis);
  planner.reserve_scratch(from.size * kSizeOf<int64_t>);
  planner.emit({data, values, indices}, [=](const Frame& frame) {
    frame.threads.run(from.line_count(), [&](int64_t line, int thread) {
      const float* source = frame.at<float>(data.buffer) + from.start_of(line);
      const auto key = [&](int64_t index) {
        const float value = source[index * from.inner];
        return std::pair(std::isnan(value) ? HUGE_VALF : sign * value, index);
      };
      auto* order = reinterpret_cast<int64_t*>(frame.scratch_of(thread));
      std::iota(order, order + from.size, 0);
      std::partial_sort(order, order + count, order + from.size,
                        [&](int64_t left, int64_t right) { return key(left) < key(right); });
      for (int64_t rank = 0; rank < count; ++rank) {
        const int64_t position = to.start_of(line) + rank * to.inner;
        frame.at<int64_t>(indices.buffer)[position] = order[rank];
        frame.at<float>(values.buffer)[position] = source[order[rank] * from.inner];
      }
    });
  });
  RETURN_IF_ERROR(operation.define_if_wanted(values, 0));
  return operation.define_if_wanted(indices, 1);
}

// ---- Running sums

Status plan_cumulative_sum(const Operation& operation) {
  RETURN_IF_ERROR(operation.expect_shape(operation.input(0).shape));
  const Value input = operation.real_operand(0, Layout::kRowMajor);
  const Value given_axis = operation.integer_operand(1);
  const Value result = operation.real_result(Layout::kRowMajor);
  const bool is_exclusive = operation.attributes().flag("exclusive");
  const bool is_reversed = operation.attributes().flag("reverse");
  std::vector<AxisSplit> splits;
  for (size_t axis = 0; axis < input.shape.size(); ++axis) {
    splits.push_back(AxisSplit::of(input, axis));
  }
  if (splits.empty()) {
    return operation.shape_mismatch();
  }
  operation.planner().emit({input, given_axis, result}, [=](const Frame& frame) {
    const AxisSplit split = splits[checked_index(frame, *frame.at<int64_t>(given_axis.buffer),
                                                 static_cast<int64_t>(splits.size()))];
    for (int64_t line = 0; line < split.line_count(); ++line) {
      double total = 0;
      for (int64_t step = 0; step < split.size; ++step) {
        const int64_t position =
            split.start_of(line) + (is_reversed ? split.size - 1 - step : step) * split.inner;
        const double before = std::exchange(total, total + frame.at<float>(input.buffer)[position]);
        frame.at<float>(result.buffer)[position] =
            static_cast<float>(is_exclusive ? before : total);
      }
    }
  });
  operation.define(result);
  return Status::ok();
}

}  // namespace

OperatorTable reduction_operators() {
  constexpr Computes kNumbers = Computes::kRealsOrIntegers;
  return {
      {"ArgMax", 1, plan_extreme_index<1>, kNumbers, "axis select_last_index"},
      {"ArgMin", 1, plan_extreme_index<-1>, kNumbers, "axis select_last_index"},
      {"CumSum", 2, plan_cumulative_sum, kNumbers, "exclusive reverse"},
      {"GlobalAveragePool", 1, plan_global_average},
      {"GlobalLpPool", 1, plan_global_lp_pool, Computes::kReals, "p"},
      {"GlobalMaxPool", 1, plan_pool<largest>},
      {"ReduceL1", 1, plan_reduce<sum_of_sizes>, kNumbers},
      {"ReduceL2", 1, plan_reduce<length>, kNumbers},
      {"ReduceLogSum", 1, plan_reduce<log_of_sum>},
      {"ReduceLogSumExp", 1, plan_reduce<log_of_sum_of_exponentials>},
      {"ReduceMax", 1, plan_reduce<largest>, kNumbers},
      {"ReduceMean", 1, plan_reduce<mean>, kNumbers},
      {"ReduceMin", 1, plan_reduce<smallest>, kNumbers},
      {"ReduceProd", 1, plan_reduce<product_of>, kNumbers},
      {"ReduceSum", 1, plan_reduce<sum>, kNumbers},
      {"ReduceSumSquare", 1, plan_reduce<sum_of_squares>, kNumbers},
      {"TopK", 2, plan_top_k, kNumbers, "axis largest", kMayOmitFirstResult},
  };
}

}  // namespace outcrop::emulator
