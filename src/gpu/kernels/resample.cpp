#include "gpu/kernels/resample.h"

#include <utility>

#include "base/arithmetic.h"
#include "gpu/kernels/common.h"
#include "gpu/kernels/map.h"

namespace outcrop::gpu {
namespace {

// A value is [outer][rows][columns][inner], so the two axes of an image take one pass. A work-item
// takes four neighbours of `inner`.
constexpr std::string_view kSource = R"cl(
typedef struct {
  int index;
  float weight;
} Tap;

typedef struct {
  int inputs;
  int outputs;
  int taps;
} Axis;

KERNEL resample(Source input, Format input_format, Target result, Format result_format,
                global const Tap* row_taps, Axis rows, global const Tap* column_taps, Axis columns,
                int outers, int inner, float fill) {
  int outer = get_global_id(0);
  const int first = next_index(&outer, divide_up(inner, 4)) * 4;
  const int pixel = outer;
  column_taps += next_index(&outer, columns.outputs) * columns.taps;
  row_taps += next_index(&outer, rows.outputs) * rows.taps;
  if (outer >= outers) {
    return;
  }
  float4 sum = fill;
  if (row_taps[0].index >= 0 && column_taps[0].index >= 0) {
    sum = 0.0f;
    for (int row = 0; row < rows.taps; ++row) {
      const int line = (outer * rows.inputs + row_taps[row].index) * columns.inputs;
      for (int column = 0; column < columns.taps; ++column) {
        const int index = (line + column_taps[column].index) * inner + first;
        sum += load4(input, input_format, index, 1, inner - first) *
               (row_taps[row].weight * column_taps[column].weight);
      }
    }
  }
  store4(result, result_format, pixel * inner + first, 1, inner - first, sum);
}
)cl";

std::string source() { return common_source().append(kSource); }

struct AxisArgument {
  cl_int inputs;
  cl_int outputs;
  cl_int taps;
};

void add_axis(Planner& planner, const AxisTaps& taps, int64_t inputs, int64_t outputs, Step& step) {
  step.add_buffer(planner.upload(taps));
  step.add_struct(AxisArgument{to_int(inputs), to_int(outputs),
                               to_int(static_cast<int64_t>(taps.size()) / outputs)});
}

// Changes one axis, or two that are neighbours in memory.
void emit_pass(Planner& planner, const std::vector<AxisTaps>& axes, const AxisOrder& changed,
               float fill, const Value& input, const Value& result) {
  const size_t columns = changed.back();
  const int64_t inner = result.strides[columns];
  const int64_t pixels = result.count() / inner;
  Step step = {source, "resample", pixels * divide_up(inner, kLanes)};
  step.add_value(input);
  step.add_value(result);
  if (changed.size() == 1) {
    add_axis(planner, {Tap()}, 1, 1, step);
  }
  int64_t outers = pixels;
  for (const size_t axis : changed) {
    add_axis(planner, axes[axis], input.shape[axis], result.shape[axis], step);
    outers /= result.shape[axis];
  }
  step.add_struct(to_int(outers));
  step.add_struct(to_int(inner));
  step.add_struct(fill);
  planner.emit(std::move(step));
}

}  // namespace

void emit_resampling(Planner& planner, const std::vector<AxisTaps>& axes, float fill, Value value,
                     const Value& result, const AxisOrder& order) {
  std::vector<AxisOrder> passes;
  for (size_t place = 0; place < order.size(); ++place) {
    if (axes[order[place]].empty()) {
      continue;
    }
    if (passes.empty() || passes.back() != AxisOrder{order[place - 1]}) {
      passes.emplace_back();
    }
    passes.back().push_back(order[place]);
  }
  if (passes.empty()) {
    planner.emit(copy_step(planner, value, result));
  }
  for (const AxisOrder& changed : passes) {
    Shape shape = value.shape;
    for (const size_t axis : changed) {
      shape[axis] = result.shape[axis];
    }
    if (!is_within(shape, kMostElements)) {
      planner.fail(Status::unsupported("a step of it has the shape {}", to_string(shape)));
      return;
    }
    Value next = &changed == &passes.back() ? result : planner.temporary(shape, kRealValues, order);
    emit_pass(planner, axes, changed, fill, value, next);
    value = std::move(next);
  }
}

}  // namespace outcrop::gpu
