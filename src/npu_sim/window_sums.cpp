#include "npu_sim/window_sums.h"

#include <algorithm>
#include <type_traits>

#include "base/aligned_buffer.h"
#include "base/arithmetic.h"
#include "kernels/panels.h"

namespace outcrop::npu_sim {
namespace {

using kernels::kWordBytes;

// The windows' extent, with room for `channels` elements in each pixel.
template <typename Element, typename FromWord>
std::vector<Element> lay_out_plane(const Cube& input, const Filter& filter, int64_t channels,
                                   FromWord from_word) {
  const Windows& windows = filter.windows;
  const Pair extent = windows.extent();
  const auto source_of = [](int64_t place, int64_t pad, int64_t spread, int64_t size) {
    const bool is_inside = place >= pad && (spread == 1 || (place - pad) % spread == 0);
    return is_inside && place - pad < size * spread ? (place - pad) / spread : -1;
  };
  std::vector<int64_t> columns(extent.x);
  for (int64_t x = 0; x < extent.x; ++x) {
    columns[x] = source_of(x, windows.pad.x, windows.spread.x, input.size.x);
  }
  std::vector<Element> plane(extent.area() * channels);
  for (int64_t y = 0; y < extent.y; ++y) {
    const int64_t row = source_of(y, windows.pad.y, windows.spread.y, input.size.y);
    for (int64_t x = 0; x < extent.x; ++x) {
      const Word* source = row < 0 || columns[x] < 0 ? filter.padding.data()
                                                     : input.pixel(row * input.size.x + columns[x]);
      std::transform(source, source + input.channels, &plane[(y * extent.x + x) * channels],
                     from_word);
    }
  }
  return plane;
}

// The offsets in the plane of a grid of pixels, which are `unit` apart in a row.
std::vector<int32_t> grid_offsets(Pair count, Pair step, Pair extent, int64_t unit) {
  std::vector<int32_t> offsets;
  for (int64_t y = 0; y < count.y; ++y) {
    for (int64_t x = 0; x < count.x; ++x) {
      offsets.push_back(static_cast<int32_t>((y * step.y * extent.x + x * step.x) * unit));
    }
  }
  return offsets;
}

int64_t output_channels(const Cube& input, const Filter& filter) {
  const int64_t window = filter.windows.kernel.area() * input.channels;
  return filter.is_depthwise ? input.channels
                             : static_cast<int64_t>(filter.weights.size()) / window;
}

// The definition. `Sum` is wide enough to be exact, or for floats to round only once.
template <typename Value, typename Sum>
Cube sum_plainly(const Cube& input, const Filter& filter) {
  const Windows& windows = filter.windows;
  const int64_t channels = input.channels;
  const auto plane = lay_out_plane<Value>(input, filter, channels, bit_cast<Value, Word>);
  const auto corners = grid_offsets(windows.output, windows.stride, windows.extent(), channels);
  const auto taps = grid_offsets(windows.kernel, windows.dilation, windows.extent(), channels);
  Cube result = Cube::filled(windows.output, output_channels(input, filter), input.is_float);
  std::vector<Sum> sums(result.channels);
  for (size_t pixel = 0; pixel < corners.size(); ++pixel) {
    std::fill(sums.begin(), sums.end(), 0);
    const Word* weights = filter.weights.data();
    for (int64_t kernel = 0; kernel < (filter.is_depthwise ? 1 : result.channels); ++kernel) {
      for (const int32_t tap : taps) {
        const Value* values = &plane[corners[pixel] + tap];
        for (int64_t channel = 0; channel < channels; ++channel) {
          sums[filter.is_depthwise ? channel : kernel] +=
              static_cast<Sum>(values[channel]) * bit_cast<Value>(*weights++);
        }
      }
    }
    std::transform(sums.begin(), sums.end(), result.pixel(pixel), [&](Sum sum) {
      if constexpr (std::is_integral_v<Sum>) {
        return saturate(filter.shift(sum));
      } else {
        return bit_cast<Word>(static_cast<float>(sum));
      }
    });
  }
  return result;
}

// `Element` is int16 or float, for inputs and weights alike.
template <typename Element>
Element element_of(Word word) {
  if constexpr (std::is_integral_v<Element>) {
    return static_cast<Element>(word);
  } else {
    return bit_cast<Element>(word);
  }
}

// Each tap's channels are padded to `depth`.
template <typename Element>
AlignedBuffer pack_weights(const Cube& input, const Filter& filter, const kernels::Panels& panels,
                           int64_t depth) {
  const int64_t taps = filter.windows.kernel.area();
  AlignedBuffer packed(panels.byte_size());
  std::vector<Element> rows(panels.lanes * taps * depth);
  const Word* source = filter.weights.data();
  for (int64_t panel = 0; panel < panels.count(); ++panel) {
    for (int64_t tap = 0; tap < panels.channels_of(panel) * taps; ++tap, source += input.channels) {
      std::transform(source, source + input.channels, &rows[tap * depth], element_of<Element>);
    }
    panels.write_weights(packed.data(), panel, reinterpret_cast<const uint8_t*>(rows.data()),
                         panels.words * kWordBytes, kWordBytes);
  }
  return packed;
}

template <typename Element>
Cube sum_with_kernel(const Cube& input, const Filter& filter, const kernels::Kernels& kernels) {
  const Windows& windows = filter.windows;
  const int64_t pixel_bytes = round_up(input.channels * kSizeOf<Element>, kWordBytes);
  const int64_t depth = pixel_bytes / kSizeOf<Element>;
  const int64_t tap_words = pixel_bytes / kWordBytes;
  const kernels::Panels panels = {kernels.lanes, output_channels(input, filter),
                                  windows.kernel.area() * tap_words, kWordBytes};
  const auto plane = lay_out_plane<Element>(input, filter, depth, element_of<Element>);
  const AlignedBuffer weights = pack_weights<Element>(input, filter, panels, depth);
  const auto taps = grid_offsets(windows.kernel, windows.dilation, windows.extent(), pixel_bytes);
  auto corners = grid_offsets(windows.output, windows.stride, windows.extent(), pixel_bytes);
  corners.resize(round_up(windows.output.area(), kernels::kTilePixels));

  Cube result = {windows.output, panels.channels, input.is_float, {}};
  result.words.resize(corners.size() * result.channels + kernels.lanes);
  (input.is_float ? kernels.dense_float32 : kernels.dense_int16)(
      {reinterpret_cast<const uint8_t*>(plane.data()), corners.data(), windows.output.area(),
       taps.data(), windows.kernel.area(), tap_words, weights.data(), panels.panel_bytes(),
       result.channels, reinterpret_cast<uint8_t*>(result.words.data())});
  result.words.resize(windows.output.area() * result.channels);
  if (!input.is_float) {
    result.apply<Word>([shift = filter.shift](Word sum) { return static_cast<Word>(shift(sum)); });
  }
  return result;
}

}  // namespace

Pair Windows::extent() const {
  return {(output.x - 1) * stride.x + (kernel.x - 1) * dilation.x + 1,
          (output.y - 1) * stride.y + (kernel.y - 1) * dilation.y + 1};
}

Cube sum_windows(const Cube& input, const Filter& filter, const kernels::Kernels& kernels) {
  // Up to here, sums of 8-bit products fit an int32.
  constexpr int64_t kLongestWindow = 1 << 16;
  constexpr int64_t kByteBits = 8;
  constexpr int64_t kHalfBits = 16;
  const bool is_tuned = !filter.is_depthwise &&
                        filter.windows.kernel.area() * input.channels <= kLongestWindow &&
                        bits_of(filter.precision) <= (input.is_float ? kHalfBits : kByteBits);
  if (input.is_float) {
    return is_tuned ? sum_with_kernel<float>(input, filter, kernels)
                    : sum_plainly<float, double>(input, filter);
  }
  return is_tuned ? sum_with_kernel<int16_t>(input, filter, kernels)
                  : sum_plainly<Word, int64_t>(input, filter);
}

}  // namespace outcrop::npu_sim
