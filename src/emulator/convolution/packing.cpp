#include "emulator/convolution/packing.h"

#include <algorithm>
#include <cstring>

#include "base/arithmetic.h"

namespace outcrop::emulator {
namespace {

using kernels::kWordBytes;

constexpr int64_t kNoWeight = -1;

// A run is the taps that lie side by side in staged memory. It is padded to whole words.
WindowOrder order_window(const ConvolutionLayer& layer, const PhaseAxis& rows,
                         const PhaseAxis& columns, WordFormat format) {
  const int64_t adjacent_taps = columns.window.dilation == 1 ? columns.window.kernel : 1;
  const int64_t run_taps = format.is_depthwise ? format.values_per_word : adjacent_taps;
  WindowOrder order;
  for (int64_t row = 0; row < rows.window.kernel; ++row) {
    for (int64_t first = 0; first < columns.window.kernel; first += run_taps) {
      order.runs.push_back({row * rows.window.dilation, first * columns.window.dilation});
      const int64_t end = std::min(first + run_taps, columns.window.kernel);
      for (int64_t column = first; column < end; ++column) {
        const bool is_real = rows.taps[row] != kNoTap && columns.taps[column] != kNoTap;
        const int64_t tap = rows.taps[row] * layer.window.columns.kernel + columns.taps[column];
        for (int64_t channel = 0; channel < layer.depth(); ++channel) {
          order.indices.push_back(is_real ? tap * layer.depth() + channel : kNoWeight);
        }
      }
      const auto size = static_cast<int64_t>(order.indices.size());
      order.indices.resize(round_up(size, format.values_per_word), kNoWeight);
    }
  }
  return order;
}

// One channel's lane in a block.
struct Lane {
  uint8_t* first_word;
  int64_t row_bytes;  // To its next word.
};

// Stores weight - zero_term as `Stored`, and returns the sum of the weights.
template <typename Stored>
double write_lane(const float* kernel, const std::vector<int64_t>& indices, float zero_term,
                  Lane lane) {
  constexpr size_t kValues = kWordBytes / sizeof(Stored);
  double sum = 0;
  for (size_t word = 0; word < indices.size() / kValues; ++word) {
    Stored values[kValues] = {};
    for (size_t i = 0; i < kValues; ++i) {
      if (const int64_t index = indices[word * kValues + i]; index != kNoWeight) {
        values[i] = static_cast<Stored>(kernel[index] - zero_term);
        sum += kernel[index];
      }
    }
    std::memcpy(lane.first_word + word * lane.row_bytes, values, kWordBytes);
  }
  return sum;
}

void write_word(uint8_t* target, int64_t value) {
  const auto word = static_cast<int32_t>(value);
  std::memcpy(target, &word, sizeof(word));
}

// Writes the block of channels from `first_channel` on, and returns its end.
uint8_t* write_block(const ConvolutionLayer& layer, const WindowOrder& order, WordFormat format,
                     const kernels::Kernels& kernels, int64_t first_channel, uint8_t* block) {
  const int64_t channels =
      std::min(layer.output.channels - first_channel, kernels.tile_vectors * kernels.lanes);
  const int64_t lanes_bytes = round_up(channels, kernels.lanes) * kWordBytes;
  const int64_t row_bytes = lanes_bytes + (format.has_bytes() ? kernels.lanes * kWordBytes : 0);
  uint8_t* rows = block + (format.has_bytes() ? 2 : 1) * lanes_bytes;

  for (int64_t number = 0; number < channels; ++number) {
    const auto kernel = layer.kernel(first_channel + number);
    const Lane lane = {rows + number * kWordBytes, row_bytes};
    if (format.is_float) {
      write_lane<float>(kernel.data(), order.indices, 0, lane);
      continue;
    }
    int64_t staged_zero_point = layer.input_encoding.zero_point;
    double sum = 0;
    if (format.has_bytes()) {
      const float zero_term = kernel.minCoeff() - INT8_MIN;
      sum = write_lane<int8_t>(kernel.data(), order.indices, zero_term, lane);
      write_word(block + lanes_bytes + number * kWordBytes, static_cast<int64_t>(zero_term));
      staged_zero_point -= INT8_MIN;
    } else {
      sum = write_lane<int16_t>(kernel.data(), order.indices, 0, lane);
    }
    // Starting lower by this much takes the zero point out of every input.
    write_word(block + number * kWordBytes, layer.starts[first_channel + number] -
                                                staged_zero_point * static_cast<int64_t>(sum));
  }
  if (format.has_bytes()) {
    const std::vector<float> ones(layer.kernel_size(), 1);
    for (int64_t number = 0; number < kernels.lanes; ++number) {
      write_lane<int8_t>(ones.data(), order.indices, 0,
                         {rows + lanes_bytes + number * kWordBytes, row_bytes});
    }
  }
  return rows + static_cast<int64_t>(order.indices.size()) / format.values_per_word * row_bytes;
}

}  // namespace

WordFormat WordFormat::of(const ConvolutionLayer& layer, const kernels::Kernels& kernels) {
  WordFormat format;
  format.is_float = outcrop::is_float(layer.input_encoding.type);
  format.is_depthwise = layer.is_depthwise;
  if (!format.is_float) {
    format.values_per_word = kernels.has_byte_words && !layer.is_depthwise ? 4 : 2;
  }
  return format;
}

// The same answer for every instruction set, so that all give the same result.
bool can_pack(const ConvolutionLayer& layer) {
  if (is_float(layer.input_encoding.type)) {
    return true;
  }
  for (int64_t channel = 0; channel < layer.output.channels; ++channel) {
    const auto kernel = layer.kernel(channel);
    const bool fits_words =
        kernel.abs().maxCoeff() <= INT16_MAX &&
        (layer.is_depthwise || kernel.maxCoeff() - kernel.minCoeff() <= UINT8_MAX);
    if (!fits_words || layer.largest_sum(channel) > INT32_MAX) {
      return false;
    }
  }
  return true;
}

Packing::Packing(const ConvolutionLayer& layer, const PhaseAxis& rows, const PhaseAxis& columns,
                 const kernels::Kernels& kernels)
    : layer_(layer),
      kernels_(kernels),
      format_(WordFormat::of(layer, kernels)),
      order_(order_window(layer, rows, columns, format_)) {}

int64_t Packing::byte_size() const {
  const int64_t channel_vectors = divide_up(layer_.output.channels, kernels_.lanes);
  int64_t vectors = (1 + words()) * channel_vectors;
  if (format_.has_bytes()) {
    vectors += channel_vectors + words() * divide_up(layer_.output.channels, block_channels());
  }
  return vectors * kernels_.lanes * kWordBytes;
}

AlignedBuffer Packing::write() const {
  AlignedBuffer bytes(byte_size());
  uint8_t* block = bytes.data();
  for (int64_t first = 0; first < layer_.output.channels; first += block_channels()) {
    block = write_block(layer_, order_, format_, kernels_, first, block);
  }
  return bytes;
}

PackedWeights Packing::with(SharedBytes bytes) const {
  return {std::move(bytes), order_.runs, words() / static_cast<int64_t>(order_.runs.size())};
}

}  // namespace outcrop::emulator
