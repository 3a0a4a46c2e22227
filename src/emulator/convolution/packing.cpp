#include "emulator/convolution/packing.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/arithmetic.h"
#include "base/pages.h"

namespace outcrop::emulator {
namespace {

// In smaller layers, widening the weights again and again would save no memory worth the time.
constexpr int64_t kFewestFloat16Weights = int64_t{32} * 1024;

// The taps that the kernels read side by side.
int64_t taps_per_run(const ConvolutionLayer& layer, const PhaseAxis& columns) {
  constexpr int64_t kFewestSlidingPixels = 4;
  const WindowAxis& window = columns.window;
  const bool slides =
      kernels::can_slide(window.kernel, window.stride) && columns.outputs >= kFewestSlidingPixels;
  return window.dilation == 1 && (slides || !layer.is_depthwise) ? window.kernel : 1;
}

}  // namespace

WordFormat WordFormat::of(const ConvolutionLayer& layer, const kernels::Kernels& kernels) {
  if (layer.is_depthwise) {
    return {layer.input_encoding.type, DataType::kFloat32, 1};
  }
  if (is_float(layer.input_encoding.type)) {
    const bool is_large = layer.weight_count() >= kFewestFloat16Weights;
    return {DataType::kFloat32, is_large ? layer.weights.type : DataType::kFloat32, 1};
  }
  return layer.weight_count() >= kernels.fewest_int8_weights
             ? for_int8_weights(kernels)
             : WordFormat{DataType::kInt16, DataType::kInt16, 2};
}

WordFormat WordFormat::for_int8_weights(const kernels::Kernels& kernels) {
  if (!kernels.has_byte_words) {
    return {DataType::kInt16, DataType::kInt8, 2};
  }
  return {kernels.byte_bias != 0 ? DataType::kUInt8 : DataType::kInt8, DataType::kInt8, 4};
}

// The same answer for every instruction set, so that all give the same result.
bool can_pack(const ConvolutionLayer& layer) {
  constexpr int64_t kLongestWindow = INT32_MAX / UINT8_MAX;
  return std::all_of(layer.facts.begin(), layer.facts.end(), [&](const KernelFacts& facts) {
    return facts.largest_size() <= INT16_MAX && facts.largest_sum() <= INT32_MAX &&
           layer.kernel_size() <= kLongestWindow &&
           (layer.is_depthwise || facts.highest - facts.lowest <= UINT8_MAX);
  });
}

Packing::Packing(const ConvolutionLayer& layer, WordFormat format, const PhaseAxis& rows,
                 const PhaseAxis& columns, const kernels::Kernels& kernels)
    : layer_(layer), kernels_(kernels), format_(format) {
  const int64_t depth = layer.depth();
  const int64_t run_taps = taps_per_run(layer, columns);
  shape_.run_words = divide_up(run_taps * depth, format.values_per_word);
  const int64_t run_values = shape_.run_words * format.values_per_word;
  shape_.run_padding = run_values - run_taps * depth;
  int64_t runs = 0;
  for (int64_t row = 0; row < rows.window.kernel; ++row) {
    for (int64_t first = 0; first < columns.window.kernel; first += run_taps, ++runs) {
      shape_.runs.push_back({row * rows.window.dilation, first * columns.window.dilation});
      for (int64_t tap = 0; tap < run_taps; ++tap) {
        if (rows.taps[row] != kNoTap && columns.taps[first + tap] != kNoTap) {
          const int64_t source =
              rows.taps[row] * layer.window.columns.kernel + columns.taps[first + tap];
          add_span({source * depth, runs * run_values + tap * depth, depth});
        }
      }
    }
  }
  shape_.panels = {kernels.lanes, layer.output.channels, runs * shape_.run_words,
                   format.values_per_word * size_of(format.weights)};
}

void Packing::add_span(Span span) {
  Span* last = spans_.empty() ? nullptr : &spans_.back();
  if (last != nullptr && last->source + last->count == span.source &&
      last->target + last->count == span.target) {
    last->count += span.count;
  } else {
    spans_.push_back(span);
  }
}

// Stores each weight less the zero term, and returns the sum of the weights modulo 2^32.
template <typename Weight>
int64_t Packing::write_whole_numbers(const int16_t* kernel, int32_t zero_term, uint8_t* row) const {
  uint32_t sum = 0;
  for (const Span span : spans_) {
    const int16_t* __restrict source = kernel + span.source;
    Weight* __restrict target = reinterpret_cast<Weight*>(row) + span.target;
    for (int64_t i = 0; i < span.count; ++i) {
      target[i] = static_cast<Weight>(source[i] - zero_term);
      sum += source[i];
    }
  }
  return static_cast<int32_t>(sum);
}

void Packing::write_channel(int64_t channel, uint8_t* kernel, uint8_t* row, uint8_t* panels) const {
  layer_.weights.read(channel, kernel);
  if (is_float(layer_.weights.type)) {
    const int64_t from = size_of(layer_.weights.type);
    const int64_t to = size_of(format_.weights);
    for (const Span span : spans_) {
      kernels_.stage(from == to ? kernels::Staging::kCopy : kernels::Staging::kHalfToFloat,
                     kernel + span.source * from, row + span.target * to,
                     span.count * (from == to ? to : 1));
    }
    return;
  }
  const auto* numbers = reinterpret_cast<const int16_t*>(kernel);
  int32_t zero_term = 0;
  int64_t sum = 0;
  if (format_.weights == DataType::kInt8) {
    zero_term = spans_.empty() ? 0 : layer_.facts[channel].lowest - INT8_MIN;
    sum = write_whole_numbers<int8_t>(numbers, zero_term, row);
  } else {
    sum = is_float(format_.weights) ? write_whole_numbers<float>(numbers, 0, row)
                                    : write_whole_numbers<int16_t>(numbers, 0, row);
  }
  // Starting lower by this much takes the zero point out of every input.
  const int64_t zero_point = int64_t{layer_.input_encoding.zero_point} +
                             (format_.input == DataType::kUInt8 ? kernels_.byte_bias : 0);
  const int64_t start = layer_.starts[channel] - zero_point * sum;
  shape_.panels.write_head(panels, channel,
                           is_float(format_.weights) ? bit_cast<int32_t>(static_cast<float>(start))
                                                     : static_cast<int32_t>(start),
                           zero_term);
}

AlignedBuffer Packing::write(ThreadPool& threads) const {
  const kernels::Panels& panels = shape_.panels;
  const int64_t kernel_bytes = round_up(layer_.kernel_size() * kSizeOf<float>, kCacheLine);
  const int64_t row_bytes = panels.words * panels.word_bytes;
  AlignedBuffer bytes = AlignedBuffer::uninitialized(byte_size());
  const int64_t part = divide_up(bytes.size(), threads.thread_count());
  threads.run(divide_up(bytes.size(), part), [&](int64_t task, int /*thread*/) {
    prepare_pages(bytes.data() + task * part, std::min(part, bytes.size() - task * part));
  });
  const auto write_panel = [&](int64_t panel, uint8_t* room) {
    uint8_t* rows = room + kernel_bytes;
    std::memset(bytes.data() + panel * panels.panel_bytes(), 0, panels.panel_bytes());
    for (int64_t lane = 0; lane < panels.channels_of(panel); ++lane) {
      write_channel(panel * panels.lanes + lane, room, rows + lane * row_bytes, bytes.data());
    }
    panels.write_weights(bytes.data(), panel, rows, row_bytes, panels.word_bytes);
  };
  for_each_with_room(threads, panels.count(), panels.lanes * layer_.kernel_size(),
                     kernel_bytes + panels.lanes * row_bytes, write_panel);
  return bytes;
}

PackedWeights Packing::with(SharedBytes bytes) const {
  PackedWeights weights = shape_;
  weights.bytes = std::move(bytes);
  return weights;
}

}  // namespace outcrop::emulator
