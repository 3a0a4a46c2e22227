#include "emulator/convolution/layer.h"

#include <cmath>

#include "base/arithmetic.h"

namespace outcrop::emulator {
namespace {

KernelFacts facts_of(const int16_t* weights, int64_t count) {
  // The sums of so many fit an int32, which fills vectors better.
  constexpr int64_t kPart = INT16_MAX;
  KernelFacts facts;
  int16_t lowest = INT16_MAX;
  int16_t highest = INT16_MIN;
  for (int64_t first = 0; first < count; first += kPart) {
    int32_t sum = 0;
    int32_t sum_of_positives = 0;
    for (int64_t i = first; i < std::min(first + kPart, count); ++i) {
      lowest = std::min(lowest, weights[i]);
      highest = std::max(highest, weights[i]);
      sum += weights[i];
      sum_of_positives += std::max<int16_t>(weights[i], 0);
    }
    facts.sum += sum;
    facts.sum_of_sizes += 2 * int64_t{sum_of_positives} - sum;
  }
  facts.lowest = lowest;
  facts.highest = highest;
  return facts;
}

}  // namespace

void for_each_with_room(ThreadPool& threads, int64_t count, int64_t item_weights, int64_t room_size,
                        const std::function<void(int64_t, uint8_t*)>& function) {
  constexpr int64_t kTaskWeights = int64_t{16} * 1024;
  const int64_t task_items = divide_up(kTaskWeights, item_weights);
  const int64_t tasks = divide_up(count, task_items);
  room_size = round_up(room_size, kCacheLine);
  const AlignedBuffer rooms(room_size * (tasks > 1 ? threads.thread_count() : 1));
  threads.run(tasks, [&](int64_t task, int thread) {
    for (int64_t item = task * task_items; item < std::min((task + 1) * task_items, count);
         ++item) {
      function(item, rooms.data() + thread * room_size);
    }
  });
}

std::vector<KernelFacts> study_kernels(const KernelSource& whole_numbers, ThreadPool& threads) {
  const int64_t size = whole_numbers.size;
  std::vector<KernelFacts> facts(whole_numbers.count);
  for_each_with_room(threads, whole_numbers.count, size, size * kSizeOf<float>,
                     [&](int64_t channel, uint8_t* kernel) {
                       whole_numbers.read(channel, kernel);
                       facts[channel] = facts_of(reinterpret_cast<const int16_t*>(kernel), size);
                     });
  return facts;
}

ConvolutionLayer describe_layer(const Node& node, const Tensor& input, const Tensor& output) {
  ConvolutionLayer layer;
  layer.batch = input.shape[kBatchAxis];
  layer.input = ImageSize::of(input.shape);
  layer.output = ImageSize::of(output.shape);
  layer.input_encoding = input.encoding;
  layer.window = node.convolution->window;
  layer.is_depthwise = node.convolution->is_depthwise;
  layer.is_transposed = node.convolution->is_transposed;
  layer.function = node.function;
  return layer;
}

Status decode_weights(const Node& node, ConvolutionLayer& layer, ThreadPool& threads) {
  ASSIGN_OR_RETURN(layer.weights, node.convolution->open_weights());
  if (!is_float(layer.input_encoding.type)) {
    layer.facts = study_kernels(layer.weights, threads);
  }
  for (size_t channel = 0; channel < layer.facts.size(); ++channel) {
    // The graph's sums are of stored inputs, which is more by the zero point times every weight.
    layer.function.bias[channel] +=
        layer.input_encoding.zero_point * static_cast<double>(layer.facts[channel].sum);
  }
  choose_starts(layer);
  return Status::ok();
}

void choose_starts(ConvolutionLayer& layer) {
  layer.starts.assign(layer.output.channels, 0);
  if (is_float(layer.input_encoding.type)) {
    return;
  }
  for (int64_t channel = 0; channel < layer.output.channels; ++channel) {
    double& bias = layer.function.bias[channel];
    if (std::abs(bias) + static_cast<double>(layer.facts[channel].largest_sum()) < INT32_MAX) {
      layer.starts[channel] = static_cast<int32_t>(bias);
      bias -= layer.starts[channel];
    }
  }
}

}  // namespace outcrop::emulator
