#include "gpu/kernels/finish.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/arithmetic.h"
#include "gpu/kernels/common.h"

namespace outcrop::gpu {
namespace {

// It follows Activation::apply(). The terms are four rows of `pitch` floats, and then the table.
constexpr std::string_view kFinishSource = R"cl(
enum { SCALES, SHIFTS, SLOPES, OFFSETS, TABLE };

typedef struct {
  int pitch;
  int has_slopes_or_offsets;
  int has_addend;
  float rounding_step;
  float reach;  // 0 without a table.
  float slope_below;
  float slope_above;
  Curve curve;
  float low_before_addend;
  float high_before_addend;
  float low;
  float high;
} Finish;

INLINE float4 gather(global const float* table, int4 at) {
  return (float4)(table[at.x], table[at.y], table[at.z], table[at.w]);
}

INLINE float4 look_up(float4 x, global const float* table, Finish finish) {
  const float4 inside = fmin(fmax(x, -finish.reach), finish.reach);
  const int4 is_low = inside < 0.0f;
  const float4 position =
      select(inside, inside + finish.reach, is_low) / finish.reach * (float)(TABLE_ENTRIES - 1);
  const int4 before = min(convert_int4(position), (int4)(TABLE_ENTRIES - 2));
  const int4 at = before + select((int4)TABLE_ENTRIES, (int4)0, is_low);
  const float4 first = gather(table, at);
  const float4 y = first + (gather(table, at + 1) - first) * (position - convert_float4(before));
  return y + (x - inside) * select((float4)finish.slope_above, (float4)finish.slope_below, is_low);
}

INLINE float4 activate(float4 x, global const float* terms, int channel, Finish finish) {
#define TERM(row) vload4(0, terms + row * finish.pitch + channel)
  x = x * TERM(SCALES) + TERM(SHIFTS);
  if (finish.rounding_step > 0.0f) {
    x = rint(x / finish.rounding_step) * finish.rounding_step;
  }
  if (finish.has_slopes_or_offsets) {
    x = if_negative(x, x * TERM(SLOPES)) + TERM(OFFSETS);
  }
  if (finish.reach > 0.0f) {
    x = look_up(finish.rounding_step > 0.0f ? rint(x) : x, terms + TABLE * finish.pitch, finish);
  }
  return bounded(apply_curve(x, finish.curve), finish.low_before_addend, finish.high_before_addend);
}

#define FINISH_PARAMETERS                                                           \
  global const float* terms, Finish finish, Source addend, Format addend_format, \
  Target result, Format result_format

INLINE void finish_at(float4 x, int channel, int index, int count, FINISH_PARAMETERS) {
  x = activate(x, terms, channel, finish);
  if (finish.has_addend) {
    x += load4(addend, addend_format, index, 1, count);
  }
  store4(result, result_format, index, 1, count, bounded(x, finish.low, finish.high));
}

#define FINISH(x, channel, index, count) \
  finish_at(x, channel, index, count, terms, finish, addend, addend_format, result, result_format)
)cl";

constexpr std::string_view kByChannelSource = R"cl(
KERNEL by_channel(Source input, Format input_format, int size, int channels, FINISH_PARAMETERS) {
  int pixel = get_global_id(0);
  const int channel = next_index(&pixel, divide_up(channels, 4)) * 4;
  if (pixel < divide_up(size, channels)) {
    const int index = pixel * channels + channel;
    const int count = min(channels - channel, size - index);
    FINISH(load4(input, input_format, index, 1, count), channel, index, count);
  }
}
)cl";

std::string by_channel_source() {
  return (common_source() + finish_source()).append(kByChannelSource);
}

struct FinishArgument {
  cl_int pitch = 0;
  cl_int has_slopes_or_offsets = 0;
  cl_int has_addend = 0;
  cl_float rounding_step = 0;
  cl_float reach = 0;
  cl_float slope_below = 0;
  cl_float slope_above = 0;
  Curve curve;
  Bounds bounds_before_addend;
  Bounds bounds;
};

// A short row repeats, and an empty one is `neutral`.
template <typename T>
void append_row(std::vector<float>& terms, const std::vector<T>& row, int64_t pitch, T neutral) {
  for (int64_t i = 0; i < pitch; ++i) {
    terms.push_back(static_cast<float>(row.empty() ? neutral : row[i % row.size()]));
  }
}

void append_table(std::vector<float>& terms, const LookupTable& table, FinishArgument& argument) {
  for (const std::vector<int16_t>* half : {&table.low, &table.high}) {
    for (const int16_t entry : *half) {
      terms.push_back(static_cast<float>(entry * table.unit));
    }
  }
  argument.reach = static_cast<float>(table.reach);
  argument.slope_below = static_cast<float>(table.slope_below * table.unit);
  argument.slope_above = static_cast<float>(table.slope_above * table.unit);
}

bool is_usable(const LookupTable& table) {
  const auto reach = static_cast<float>(table.reach);
  return table.low.size() == LookupTable::kEntries && table.high.size() == LookupTable::kEntries &&
         std::isnormal(reach) && reach > 0;
}

}  // namespace

bool is_bounded(Bounds bounds) {
  return bounds.low != Bounds().low || bounds.high != Bounds().high;
}

Bounds followed_by(Bounds first, Bounds second) {
  const auto limited = [&](float x) { return std::min(std::max(x, second.low), second.high); };
  return {limited(first.low), limited(first.high)};
}

Finish Finish::identity(int64_t channels) {
  return {std::vector<double>(channels, 1), std::vector<double>(channels, 0)};
}

std::optional<Finish> Finish::of(const ChannelFunction& function, int64_t channels) {
  const Activation& activation = function.activation;
  const auto fits = [&](const auto& row) {
    return row.size() == 1 || static_cast<int64_t>(row.size()) == channels;
  };
  const auto fits_or_lacks = [&](const auto& row) { return row.empty() || fits(row); };
  if (!fits(function.bias) || !fits(function.scale) || !fits_or_lacks(activation.offsets) ||
      !fits_or_lacks(activation.negative_slopes) ||
      (activation.table && !is_usable(*activation.table))) {
    return std::nullopt;
  }
  Finish finish = identity(channels);
  finish.activation = activation;
  for (int64_t channel = 0; channel < channels; ++channel) {
    finish.scales[channel] = function.scale[channel % function.scale.size()];
    finish.shifts[channel] = function.bias[channel % function.bias.size()] * finish.scales[channel];
  }
  return finish;
}

std::string finish_source() {
  return fmt::format("{}#define TABLE_ENTRIES {}\n{}", curve_source(true), LookupTable::kEntries,
                     kFinishSource);
}

void add_finish(Planner& planner, const Finish& finish, const Value& result, Step& step) {
  const Activation& activation = finish.activation;
  FinishArgument argument;
  argument.pitch = to_int(static_cast<int64_t>(finish.scales.size()) + kLanes - 1);
  argument.has_slopes_or_offsets =
      !activation.negative_slopes.empty() || !activation.offsets.empty();
  argument.has_addend = finish.addend.has_value();
  argument.rounding_step = static_cast<float>(activation.rounding_step);
  argument.curve = finish.curve;
  argument.bounds_before_addend = activation.bounds_before_addend;
  argument.bounds = activation.bounds;

  std::vector<float> terms;
  append_row(terms, finish.scales, argument.pitch, 1.0);
  append_row(terms, finish.shifts, argument.pitch, 0.0);
  append_row(terms, activation.negative_slopes, argument.pitch, 1.0F);
  append_row(terms, activation.offsets, argument.pitch, 0.0F);
  if (activation.table) {
    append_table(terms, *activation.table, argument);
  }
  step.add_buffer(planner.upload(terms));
  step.add_struct(argument);
  step.add_value(finish.addend.value_or(Value()));
  step.add_value(result);
}

void emit_finish(Planner& planner, const Finish& finish, const Value& input, const Value& result) {
  // The terms of a single channel fill all lanes.
  const int64_t channels =
      finish.scales.size() == 1 ? kLanes : static_cast<int64_t>(finish.scales.size());
  Step step = {by_channel_source, "by_channel",
               divide_up(result.count(), channels) * divide_up(channels, kLanes)};
  step.add_value(input);
  step.add_struct(to_int(result.count()));
  step.add_struct(to_int(channels));
  add_finish(planner, finish, result, step);
  planner.emit(std::move(step));
}

}  // namespace outcrop::gpu
