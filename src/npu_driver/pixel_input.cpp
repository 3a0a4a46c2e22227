#include "npu_driver/pixel_input.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace outcrop::npu_driver {
namespace {

// stored = (pixel * multiplier >> shift) + offset
struct PixelLane {
  int32_t multiplier = 1;
  int32_t shift = 0;
  int32_t offset = 0;
};
using PixelLanes = std::array<PixelLane, kPixelLanes>;

// Values for fields. A register is either replaced as a whole, or keeps its other bits.
class Settings {
 public:
  void replace(RegisterField field, int64_t value) {
    settings_.insert(settings_.begin(), {RegisterField{field.address}, 0});
    change(field, value);
  }
  void change(RegisterField field, int64_t value) { settings_.emplace_back(field, value); }

  void apply(const NpuProgram& program, const PixelReader& reader,
             std::vector<WordValue>& words) const {
    for (const uint32_t index : reader.words) {
      const Command word = program.words[index];
      std::optional<uint32_t> value;
      for (const auto& [field, number] : settings_) {
        if (field.exists() && field.address == word.address) {
          value = field.with(value.value_or(word.value), number);
        }
      }
      if (value) {
        words.push_back({index, *value});
      }
    }
  }

 private:
  std::vector<std::pair<RegisterField, int64_t>> settings_;
};

float mean_of(const Port& port, size_t channel) {
  return port.mean.empty() ? 0 : port.mean[channel];
}

// In float32 and with these roundings, the words are the vendor's. Empty if a field is too narrow.
std::optional<PixelLane> plan_lane(const Endpoint& input, size_t channel) {
  constexpr int kMultiplierBits = 15;
  constexpr int kLargestShift = 31;
  const Port& port = input.port();
  const Encoding encoding = input.tensor().encoding;
  const float gain = 1 / ((port.deviation.empty() ? 1 : port.deviation[channel]) * encoding.scale);
  const float offset =
      std::nearbyint(static_cast<float>(encoding.zero_point) - mean_of(port, channel) * gain);
  if (!std::isnormal(gain) || gain < 0 || !(std::abs(offset) <= INT16_MAX)) {
    return std::nullopt;
  }
  PixelLane lane;
  lane.shift = kMultiplierBits - 1 - std::ilogb(gain);
  lane.multiplier = static_cast<int32_t>(std::nearbyint(std::ldexp(gain, lane.shift)));
  lane.offset = static_cast<int32_t>(offset);
  if (lane.multiplier == 1 << kMultiplierBits) {
    lane.multiplier /= 2;
    --lane.shift;
  }
  return lane.shift >= 0 && lane.shift <= kLargestShift ? std::optional(lane) : std::nullopt;
}

std::optional<PixelLanes> plan_lanes(const NpuHardware& npu, const Endpoint& input) {
  const auto channels = static_cast<size_t>(input.image()[kChannelAxis]);
  PixelLanes lanes;
  for (size_t channel = 0; channel < channels; ++channel) {
    const std::optional<PixelLane> lane = plan_lane(input, channel);
    if (!lane) {
      return std::nullopt;
    }
    lanes[channel] = *lane;
  }
  if (channels == 1 && npu.spreads_grey_pixels) {
    lanes.fill(lanes[0]);
  }
  return lanes;
}

void set_converter(const NpuHardware& npu, DataType type, const std::optional<PixelLanes>& lanes,
                   Settings& settings) {
  const InputConverterFields& fields = npu.fields.convolution.converter;
  if (npu.has_preset_inputs && type != DataType::kInt8) {
    return;
  }
  for (size_t number = 0; number < kPixelLanes && !npu.has_preset_inputs; ++number) {
    const PixelLane lane = lanes.value_or(PixelLanes{})[number];
    settings.replace(fields.lanes[number].scale, lane.multiplier);
    settings.replace(fields.lanes[number].shift, lane.shift);
    settings.replace(fields.lanes[number].offset, lane.offset);
  }
  settings.change(fields.toggle, lanes ? npu.converter_on : 1 - npu.converter_on);
  settings.change(fields.reads_signed, !lanes && type == DataType::kInt8 ? 1 : 0);
}

bool has_wide_pixels(const NpuProgram& program, const PixelReader& reader) {
  const RegisterField field = program.npu->fields.convolution.has_wide_pixels;
  return std::any_of(reader.words.begin(), reader.words.end(), [&](uint32_t index) {
    const Command word = program.words[index];
    return word.address == field.address && field.in(word.value) != 0;
  });
}

void set_rows(const NpuProgram& program, const PixelReader& reader, const NativeLayout& layout,
              Settings& settings) {
  constexpr uint32_t kAllLanes = 0xFFFF;
  constexpr uint32_t kRgbLanes = 0x0FFF;
  constexpr uint32_t kBothNibbles = 0x11;
  constexpr uint32_t kBothHalves = 0x10001;
  const NpuHardware& npu = *program.npu;
  const ConvolutionFields& fields = npu.fields.convolution;
  const int64_t channels = layout.image[kChannelAxis];
  const int64_t stride = layout.on_npu.row / channels;
  if (npu.reads_row_padding()) {
    settings.change(fields.size.x, stride);
  }
  if (npu.has_preset_inputs) {
    return;
  }
  if (npu.pixel_stride == PixelStride::kPixels) {
    settings.replace(fields.line_stride, stride);
    settings.replace(fields.surface_stride, stride * (layout.image[kRowAxis] - 1));
    settings.replace(fields.converter.lane_mask, channels == 3 ? kRgbLanes : kAllLanes);
  } else if (npu.pixel_stride == PixelStride::kAtoms) {
    settings.replace(fields.line_stride, layout.on_npu.row * size_of(layout.type) / npu.atom_bytes);
  } else {
    const uint32_t mask = ((1U << channels) - 1) * kBothNibbles;
    settings.replace(fields.converter.lane_mask,
                     has_wide_pixels(program, reader) ? mask * kBothHalves : mask);
  }
}

std::vector<WordValue> plan_words(const NpuProgram& program, const Endpoint& input,
                                  const NativeLayout& layout,
                                  const std::optional<PixelLanes>& lanes) {
  std::vector<WordValue> words;
  for (const PixelReader& reader : program.pixel_readers) {
    if (layout.holds_pixels && reader.input == input.index()) {
      Settings settings;
      set_converter(*program.npu, layout.type, lanes, settings);
      set_rows(program, reader, layout, settings);
      settings.apply(program, reader, words);
    }
  }
  return words;
}

}  // namespace

void fill_padding(const InputForm& form, uint8_t* buffer, int64_t size) {
  int64_t filled = std::min(static_cast<int64_t>(form.padding.size()), size);
  std::copy_n(form.padding.data(), filled, buffer);
  for (; filled < size; filled *= 2) {
    std::copy_n(buffer, std::min(filled, size - filled), buffer + filled);
  }
}

InputForm stored_form(const NpuProgram& program, const Endpoint& input,
                      const NativeLayout& layout) {
  InputForm form = {plan_words(program, input, layout, std::nullopt), {}};
  form.padding.resize(size_of(layout.type));
  store_element(layout.type, form.padding.data(), 0, input.tensor().encoding.zero_point);
  return form;
}

std::optional<InputForm> uint8_form(const NpuProgram& program, const Endpoint& input,
                                    const NativeLayout& layout) {
  if (!layout.holds_pixels || layout.type != DataType::kInt8) {
    return std::nullopt;
  }
  const std::optional<PixelLanes> lanes = plan_lanes(*program.npu, input);
  InputForm form = {plan_words(program, input, layout, lanes), {}};
  if (!lanes || form.words.empty()) {
    return std::nullopt;
  }
  form.padding.resize(layout.image[kChannelAxis]);
  for (size_t channel = 0; channel < form.padding.size(); ++channel) {
    store_element(DataType::kUInt8, form.padding.data(), static_cast<int64_t>(channel),
                  mean_of(input.port(), channel));
  }
  return form;
}

}  // namespace outcrop::npu_driver
