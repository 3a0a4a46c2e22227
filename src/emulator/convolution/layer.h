// A convolution as all of its implementations take it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <vector>

#include "base/activation.h"
#include "base/thread_pool.h"
#include "model/graph.h"

namespace outcrop::emulator {

struct ImageSize {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t channels = 0;

  static ImageSize of(const Shape& shape) {
    return {shape[kRowAxis], shape[kColumnAxis], shape[kChannelAxis]};
  }
  int64_t count() const { return rows * columns * channels; }
};

// Of one output channel's whole-number weights.
struct KernelFacts {
  int32_t lowest = 0;
  int32_t highest = 0;
  int64_t sum = 0;
  int64_t sum_of_sizes = 0;

  int32_t largest_size() const { return std::max(-lowest, highest); }
  // No sum of the channel, without its start, is further from 0 than this.
  int64_t largest_sum() const { return sum_of_sizes * UINT8_MAX; }
};

// Its sums are a start plus (stored input - zero point) * weight, so padding adds nothing.
struct ConvolutionLayer {
  int64_t batch = 1;
  ImageSize input;
  ImageSize output;
  Encoding input_encoding;
  Window window;
  bool is_depthwise = false;
  bool is_transposed = false;
  // If their packed form is stored, they have only their type, and there are no facts.
  KernelSource weights;
  std::vector<KernelFacts> facts;  // For each output channel of an int8 layer.
  std::vector<int32_t> starts;     // For each output channel: the bias, as far as integers hold it.
  ChannelFunction function;        // From a sum to a real value.

  // The input channels that one output channel reads.
  int64_t depth() const { return is_depthwise ? 1 : input.channels; }
  int64_t kernel_size() const { return window.rows.kernel * window.columns.kernel * depth(); }
  int64_t weight_count() const { return output.channels * kernel_size(); }
};

// Of a node that the reader has lifted. The second step adds the weights, and all that they decide.
ConvolutionLayer describe_layer(const Node& node, const Tensor& input, const Tensor& output);
Status decode_weights(const Node& node, ConvolutionLayer& layer, ThreadPool& threads);

std::vector<KernelFacts> study_kernels(const KernelSource& whole_numbers, ThreadPool& threads);

// Moves what it can of the function's bias into the starts, which cost the kernels nothing.
void choose_starts(ConvolutionLayer& layer);

// Calls function(item, room) for `count` items of `item_weights` each, on all threads if that is
// worth it. Each thread has a zeroed room of its own.
void for_each_with_room(ThreadPool& threads, int64_t count, int64_t item_weights, int64_t room_size,
                        const std::function<void(int64_t, uint8_t*)>& function);

}  // namespace outcrop::emulator
