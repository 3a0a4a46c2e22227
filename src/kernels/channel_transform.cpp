#include "kernels/channel_transform.h"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "kernels/step_list.h"

namespace outcrop::kernels {
namespace {

constexpr int64_t kTaskElements = int64_t{16} * 1024;

bool has_kernel(DataType source, DataType target) {
  const bool reads = is_float(source) || source == DataType::kInt8 || source == DataType::kUInt8 ||
                     source == DataType::kInt32;
  return reads && (is_float(target) || target == DataType::kInt8);
}

}  // namespace

ChannelFunction dequantizing(Encoding encoding) {
  return {{-static_cast<double>(encoding.zero_point)}, {encoding.scale}, {}};
}

ChannelTransform ChannelTransform::between(const Kernels& kernels, Encoding source,
                                           Encoding target) {
  return {kernels, source.type, dequantizing(source), target};
}

ChannelTransform::ChannelTransform(const Kernels& kernels, DataType source,
                                   const ChannelFunction& function, Encoding target,
                                   std::optional<Encoding> addend)
    : kernels_(&kernels) {
  how_.source = source;
  how_.target = target.type;
  how_.period = round_up(kLargestBlock, static_cast<int64_t>(function.scale.size()));
  if (has_kernel(source, target.type)) {
    fold(function, target, addend);
  } else {
    plain_ = Plain{function, target, addend.value_or(kRealValues)};
  }
}

template <typename Value>
const float* ChannelTransform::repeated(const std::vector<Value>& values, double factor) {
  if (values.empty()) {
    return nullptr;
  }
  const int64_t count = how_.period + kLargestBlock;
  const auto channels = static_cast<int64_t>(values.size());
  const AlignedBuffer& buffer = arrays_.emplace_back(count * kSizeOf<float>);
  auto* array = buffer.as<float>();
  for (int64_t position = 0; position < count; ++position) {
    array[position] = position < channels ? static_cast<float>(values[position] * factor)
                                          : array[position - channels];
  }
  return array;
}

// The kernel computes in steps of the target, from the table on if there is one.
void ChannelTransform::fold(const ChannelFunction& function, Encoding target,
                            std::optional<Encoding> addend) {
  const Activation& activation = function.activation;
  const double steps_per_real = 1.0 / target.scale;
  const double linear_factor = activation.table ? 1.0 : steps_per_real;
  const auto in_steps = [&](float real) { return static_cast<float>(real * steps_per_real); };

  const auto is_zero = [](double bias) { return bias == 0; };
  if (!std::all_of(function.bias.begin(), function.bias.end(), is_zero)) {
    how_.bias = repeated(function.bias, 1.0);
  }
  const double step = activation.rounding_step;
  how_.scale = repeated(function.scale, step > 0 ? 1 / step : linear_factor);
  how_.rounding_step = static_cast<float>(step);
  how_.negative_slope = repeated(activation.negative_slopes, 1.0);
  how_.offset = repeated(activation.offsets, linear_factor);
  how_.low_before_addend = in_steps(activation.bounds_before_addend.low);
  how_.high_before_addend = in_steps(activation.bounds_before_addend.high);
  how_.addend_bias = -static_cast<float>(addend.value_or(kRealValues).zero_point);
  how_.addend_scale = in_steps(addend.value_or(kRealValues).scale);
  how_.low = in_steps(activation.bounds.low);
  how_.high = in_steps(activation.bounds.high);
  if (target.type == DataType::kInt8) {
    const auto lowest = static_cast<float>(INT8_MIN - target.zero_point);
    const auto highest = static_cast<float>(INT8_MAX - target.zero_point);
    // In this order NaN becomes the limit.
    how_.high = std::rint(std::max(lowest, std::min(highest, how_.high)));
    how_.low = std::rint(std::min(how_.high, std::max(lowest, how_.low)));
    how_.zero_point = target.zero_point;
  }
  if (activation.table) {
    fold_table(*activation.table, steps_per_real,
               step > 0 && !addend && target.type == DataType::kInt8 &&
                   size_of(how_.source) == kWordBytes);
  }
}

void ChannelTransform::fold_table(const LookupTable& table, double steps_per_real,
                                  bool may_list_steps) {
  // Each side has its intervals, and the line beyond its end.
  constexpr int kSideSegments = LookupTable::kEntries;
  const double width = table.reach / (LookupTable::kEntries - 1);
  auto* lines = arrays_.emplace_back(kSizeOf<Line> * 2 * kSideSegments).as<Line>();
  for (int segment = 0; segment < 2 * kSideSegments; ++segment) {
    const double start = (segment - kSideSegments) * width;
    const double slope = (table.at(start + width / 2) - table.at(start)) / (width / 2);
    lines[segment].slope = static_cast<float>(slope * steps_per_real);
    lines[segment].intercept =
        static_cast<float>((table.at(start) - slope * start) * steps_per_real);
  }
  how_.table.lines = lines;
  how_.table.segments_per_unit = static_cast<float>(1 / width);
  how_.table.origin = kSideSegments;
  how_.table.last = 2 * kSideSegments - 1;
  if (std::optional<StepList> list = may_list_steps ? list_steps(how_) : std::nullopt) {
    arrays_.back() = std::move(list->steps);
    how_.steps = arrays_.back().data();
    how_.table = {};
    how_.low = static_cast<float>(list->first);
    how_.high = static_cast<float>(list->first + arrays_.back().size() - 1);
  }
}

void ChannelTransform::run(const void* source, const void* addend, void* target, int64_t count,
                           int64_t first_channel) const {
  if (plain_) {
    run_plain(source, addend, target, count, first_channel);
  } else {
    kernels_->transform(how_, first_channel, source, addend, target, count);
  }
}

void ChannelTransform::run(const uint8_t* source, const uint8_t* addend, uint8_t* target,
                           int64_t count, ThreadPool& pool) const {
  const int64_t task_size = round_up(kTaskElements, how_.period);
  const int64_t source_size = size_of(how_.source);
  const int64_t target_size = size_of(how_.target);
  pool.run(divide_up(count, task_size), [&](int64_t task, int /*thread*/) {
    const int64_t first = task * task_size;
    run(source + first * source_size, addend == nullptr ? nullptr : addend + first * target_size,
        target + first * target_size, std::min(task_size, count - first));
  });
}

void ChannelTransform::run_plain(const void* source, const void* addend, void* target,
                                 int64_t count, int64_t first_channel) const {
  const Plain& plain = *plain_;
  for (int64_t i = 0; i < count; ++i) {
    double real_addend = 0;
    if (addend != nullptr) {
      real_addend =
          (load_element(how_.target, addend, i) - plain.addend.zero_point) * plain.addend.scale;
    }
    const size_t channel = (first_channel + i) % plain.function.scale.size();
    const double real =
        plain.function.apply(load_element(how_.source, source, i), channel, real_addend);
    const double steps = real / plain.target.scale;
    const bool is_exact = is_float(how_.target) || how_.target == DataType::kBool;
    store_element(how_.target, target, i,
                  is_exact ? steps : std::nearbyint(steps) + plain.target.zero_point);
  }
}

}  // namespace outcrop::kernels
