#include "gpu/kernels/pool.h"

#include <utility>

#include "base/arithmetic.h"
#include "gpu/kernels/common.h"

namespace outcrop::gpu {
namespace {

// A work-item takes four channels of one pixel.
constexpr std::string_view kSource = R"cl(
enum { MAXIMUM, MEAN, MEAN_WITH_PADDING };

typedef struct {
  int inputs;
  int outputs;
  int taps;
  int stride;
  int dilation;
  int pad;
  int pad_behind;
} Axis;

typedef struct {
  int first;  // The position of the first tap inside the image.
  int count;
  int padded_count;  // With the taps in the padding. A last window may reach beyond even that.
} Taps;

INLINE int taps_before(Axis axis, int start, int limit) {
  return min(axis.taps, divide_up(max(limit - start, 0), axis.dilation));
}

INLINE Taps find_taps(Axis axis, int output) {
  const int start = output * axis.stride - axis.pad;
  const int skipped = taps_before(axis, start, 0);
  const Taps taps = {start + skipped * axis.dilation,
                     taps_before(axis, start, axis.inputs) - skipped,
                     taps_before(axis, start, axis.inputs + axis.pad_behind)};
  return taps;
}

KERNEL pool(Source input, Format input_format, Target result, Format result_format, Axis rows,
            Axis columns, int samples, int channels, int pooling) {
  int sample = get_global_id(0);
  const int channel = next_index(&sample, divide_up(channels, 4)) * 4;
  const int pixel = sample;
  const Taps across = find_taps(columns, next_index(&sample, columns.outputs));
  const Taps down = find_taps(rows, next_index(&sample, rows.outputs));
  if (sample >= samples) {
    return;
  }
  float4 total = pooling == MAXIMUM ? -INFINITY : 0.0f;
  for (int row = 0; row < down.count; ++row) {
    const int line = (sample * rows.inputs + down.first + row * rows.dilation) * columns.inputs;
    for (int column = 0; column < across.count; ++column) {
      const int index = (line + across.first + column * columns.dilation) * channels + channel;
      const float4 x = load4(input, input_format, index, 1, channels - channel);
      total = pooling == MAXIMUM ? fmax(total, x) : total + x;
    }
  }
  if (pooling != MAXIMUM) {
    total /= pooling == MEAN ? (float)down.count * across.count
                             : (float)down.padded_count * across.padded_count;
  }
  store4(result, result_format, pixel * channels + channel, 1, channels - channel, total);
}
)cl";

std::string source() { return common_source().append(kSource); }

struct AxisArgument {
  cl_int inputs = 1;
  cl_int outputs = 1;
  cl_int taps = 1;
  cl_int stride = 1;
  cl_int dilation = 1;
  cl_int pad = 0;
  cl_int pad_behind = 0;
};

AxisArgument axis_argument(Planner& planner, const Slide& slide, int64_t inputs) {
  const WindowAxis& window = slide.window;
  if (window.span(slide.outputs) > kMostElements) {
    planner.fail(Status::unsupported("its window reaches too far"));
  }
  return {to_int(inputs),          to_int(slide.outputs),   to_int(window.kernel),
          to_int(window.stride),   to_int(window.dilation), to_int(window.pad),
          to_int(slide.pad_behind)};
}

}  // namespace

void emit_pool(Planner& planner, Pooling pooling, const std::vector<Slide>& slides,
               const Value& input, const Value& result) {
  const int64_t channels = input.shape[kChannelAxis];
  Step step = {source, "pool", result.count() / channels * divide_up(channels, kLanes)};
  step.add_value(input);
  step.add_value(result);
  // A signal is an image of one row.
  step.add_struct(slides.size() == 1 ? AxisArgument()
                                     : axis_argument(planner, slides[0], input.shape[kRowAxis]));
  step.add_struct(axis_argument(planner, slides.back(), input.shape.back()));
  step.add_struct(to_int(input.shape[kBatchAxis]));
  step.add_struct(to_int(channels));
  step.add_struct(static_cast<cl_int>(pooling));
  planner.emit(std::move(step));
}

}  // namespace outcrop::gpu
