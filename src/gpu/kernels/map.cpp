#include "gpu/kernels/map.h"

#include <utility>

#include "base/arithmetic.h"
#include "gpu/kernels/common.h"

namespace outcrop::gpu {
namespace {

// A work-item takes four neighbours along the result's innermost axis.
constexpr std::string_view kWalkSource = R"cl(
typedef struct {
  int size;
  int x;  // These three are strides.
  int y;
  int result;
} Axis;

typedef struct {
  Axis axes[MOST_AXES];  // The innermost first.
  int rank;
} Walk;

// The first elements of this work-item, and as `size` how many are left along the innermost axis.
// That is 0 for the work-items that fill up the last group.
INLINE Axis find_place(Walk walk) {
  int rest = get_global_id(0);
  const Axis inner = walk.axes[0];
  const int first = next_index(&rest, divide_up(inner.size, 4)) * 4;
  Axis place = {inner.size - first, first * inner.x, first * inner.y, first * inner.result};
#pragma unroll
  for (int number = 1; number < MOST_AXES; ++number) {
    if (number < walk.rank) {
      const Axis axis = walk.axes[number];
      const int index = next_index(&rest, axis.size);
      place.x += index * axis.x;
      place.y += index * axis.y;
      place.result += index * axis.result;
    }
  }
  place.size = rest > 0 ? 0 : place.size;
  return place;
}
)cl";

constexpr std::string_view kCopySource = R"cl(
KERNEL copy(Source x, Format x_format, Target result, Format result_format, Walk walk) {
  const Axis place = find_place(walk);
  if (place.size > 0) {
    const Axis inner = walk.axes[0];
    store4(result, result_format, place.result, inner.result, place.size,
           load4(x, x_format, place.x, inner.x, place.size));
  }
}
)cl";

constexpr std::string_view kMapSource = R"cl(
typedef struct {
  int combination;
  Curve curve;
  float low;
  float high;
} Formula;

KERNEL map(Source x, Format x_format, Source y, Format y_format, Target result,
           Format result_format, Walk walk, Formula formula) {
  const Axis place = find_place(walk);
  if (place.size == 0) {
    return;
  }
  const Axis inner = walk.axes[0];
  float4 value = load4(x, x_format, place.x, inner.x, place.size);
  if (formula.combination >= 0) {
    value = combine(value, load4(y, y_format, place.y, inner.y, place.size), formula.combination);
  }
  value = bounded(apply_curve(value, formula.curve), formula.low, formula.high);
  store4(result, result_format, place.result, inner.result, place.size, value);
}
)cl";

std::string walk_source() {
  return fmt::format("{}#define MOST_AXES {}\n{}", common_source(), kMostAxes, kWalkSource);
}

std::string copy_source() { return walk_source().append(kCopySource); }

std::string map_source() {
  return (walk_source() + curve_source(false) + combination_source()).append(kMapSource);
}

struct Axis {
  cl_int size = 1;
  cl_int x = 0;
  cl_int y = 0;
  cl_int result = 0;

  bool continues(const Axis& inner) const {
    const int64_t steps = inner.size;
    return x == inner.x * steps && y == inner.y * steps && result == inner.result * steps;
  }
};

struct Walk {
  Axis axes[kMostAxes];
  cl_int rank = 0;
};

// Axes that follow each other in all three values become one, which saves a division.
Walk plan_walk(Planner& planner, const Value& x, const Value& y, const Value& result) {
  Walk walk;
  const AxisOrder order = result.order();
  for (auto number = order.rbegin(); number != order.rend(); ++number) {
    const Axis axis = {to_int(result.shape[*number]), to_int(x.strides[*number]),
                       to_int(y.strides[*number]), to_int(result.strides[*number])};
    if (axis.size == 1) {
      continue;
    }
    if (walk.rank > 0 && axis.continues(walk.axes[walk.rank - 1])) {
      walk.axes[walk.rank - 1].size *= axis.size;
    } else if (walk.rank < to_int(kMostAxes)) {
      walk.axes[walk.rank++] = axis;
    } else {
      planner.fail(Status::unsupported("it moves more than {} axes", kMostAxes));
    }
  }
  return walk;
}

int64_t work_items_of(const Walk& walk, const Value& result) {
  return result.count() / walk.axes[0].size * divide_up(walk.axes[0].size, kLanes);
}

}  // namespace

Step copy_step(Planner& planner, const Value& source, const Value& target) {
  const Walk walk = plan_walk(planner, source, source, target);
  Step step = {copy_source, "copy", work_items_of(walk, target)};
  step.add_value(source);
  step.add_value(target);
  step.add_struct(walk);
  return step;
}

void emit_map(Planner& planner, const Formula& formula, const Value& x, const Value& y,
              const Value& result) {
  const Walk walk = plan_walk(planner, x, y, result);
  Step step = {map_source, "map", work_items_of(walk, result)};
  step.add_value(x);
  step.add_value(y);
  step.add_value(result);
  step.add_struct(walk);
  step.add_struct(formula);
  planner.emit(std::move(step));
}

}  // namespace outcrop::gpu
