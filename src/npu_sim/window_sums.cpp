#include "npu_sim/window_sums.h"

#include <numeric>
#include <type_traits>

#include "base/aligned_buffer.h"
#include "base/arithmetic.h"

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

// In the order of kernels::Accumulation. `Weight` is the type of which its words are made.
template <typename Weight, typename FromWord>
AlignedBuffer pack_weights(const Cube& input, const Filter& filter, const kernels::Kernels& kernels,
                           FromWord from_word) {
  constexpr int64_t kPerWord = kWordBytes / kSizeOf<Weight>;
  constexpr int64_t kByteExtra = sizeof(Weight) == 1 ? 1 : 0;
  const int64_t taps = filter.windows.kernel.area();
  const int64_t tap_words = divide_up(input.channels, kPerWord);
  const int64_t outputs = output_channels(input, filter);
  const int64_t block_channels = kernels.tile_vectors * kernels.lanes;
  const auto header_words = [&](int64_t width) { return (1 + kByteExtra) * width; };
  const auto row_words = [&](int64_t width) { return width + kByteExtra * kernels.lanes; };
  const int64_t block_words =
      header_words(block_channels) + taps * tap_words * row_words(block_channels);

  AlignedBuffer packed(divide_up(outputs, block_channels) * block_words * kWordBytes);
  const Word* source = filter.weights.data();
  for (int64_t output = 0; output < outputs; ++output) {
    const int64_t lane = output % block_channels;
    const int64_t width =
        round_up(std::min(block_channels, outputs - output + lane), kernels.lanes);
    const int64_t start = output / block_channels * block_words + lane;
    if constexpr (kByteExtra != 0) {
      // Byte inputs are 128 too large.
      packed.as<int32_t>()[start] =
          INT8_MIN * std::accumulate(source, source + taps * input.channels, 0);
    }
    for (int64_t tap = 0; tap < taps; ++tap) {
      for (int64_t channel = 0; channel < input.channels; ++channel) {
        const int64_t row = tap * tap_words + channel / kPerWord;
        const int64_t word = start + header_words(width) + row * row_words(width);
        packed.as<Weight>()[word * kPerWord + channel % kPerWord] = from_word(*source++);
      }
    }
  }
  return packed;
}

template <typename Input, typename Weight>
Cube sum_with_kernel(const Cube& input, const Filter& filter, const kernels::Kernels& kernels) {
  const auto to_weight = [](Word word) {
    if constexpr (std::is_integral_v<Weight>) {
      return static_cast<Weight>(word);
    } else {
      return bit_cast<Weight>(word);
    }
  };
  const auto to_input = [&](Word word) {
    return static_cast<Input>(to_weight(word) - (std::is_unsigned_v<Input> ? INT8_MIN : 0));
  };
  const Windows& windows = filter.windows;
  const int64_t pixel_bytes = round_up(input.channels * kSizeOf<Input>, kWordBytes);
  const auto plane = lay_out_plane<Input>(input, filter, pixel_bytes / kSizeOf<Input>, to_input);
  const AlignedBuffer weights = pack_weights<Weight>(input, filter, kernels, to_weight);
  const auto taps = grid_offsets(windows.kernel, windows.dilation, windows.extent(), pixel_bytes);
  auto corners = grid_offsets(windows.output, windows.stride, windows.extent(), pixel_bytes);
  corners.resize(round_up(windows.output.area(), kernels.tile_rows));

  Cube result = {windows.output, output_channels(input, filter), input.is_float, {}};
  result.words.resize(corners.size() * result.channels + kernels.lanes);
  (input.is_float ? kernels.dense_float : kernels.dense_int8)(
      {reinterpret_cast<const uint8_t*>(plane.data()), corners.data(), windows.output.area(),
       taps.data(), windows.kernel.area(), pixel_bytes / kWordBytes, weights.data(),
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
    return is_tuned ? sum_with_kernel<float, float>(input, filter, kernels)
                    : sum_plainly<float, double>(input, filter);
  }
  if (!is_tuned) {
    return sum_plainly<Word, int64_t>(input, filter);
  }
  return kernels.has_byte_words ? sum_with_kernel<uint8_t, int8_t>(input, filter, kernels)
                                : sum_with_kernel<int16_t, int16_t>(input, filter, kernels);
}

}  // namespace outcrop::npu_sim
