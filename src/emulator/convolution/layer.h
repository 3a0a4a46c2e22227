// A convolution with its weights decoded, as both of its implementations take it.
#pragma once

#include <Eigen/Core>

#include <cstdint>
#include <vector>

#include "base/activation.h"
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

// Its sums are a start plus (stored input - zero point) * weight, so padding adds nothing.
struct ConvolutionLayer {
  int64_t batch = 1;
  ImageSize input;
  ImageSize output;
  Encoding input_encoding;
  Window window;
  bool is_depthwise = false;
  bool is_transposed = false;
  // [output channel][row][column][input channel]. Empty if their packed form is stored.
  std::vector<float> weights;
  std::vector<int32_t> starts;  // For each output channel: the bias, as far as integers hold it.
  ChannelFunction function;     // From a sum to a real value.

  // The input channels that one output channel reads.
  int64_t depth() const { return is_depthwise ? 1 : input.channels; }
  int64_t kernel_size() const { return window.rows.kernel * window.columns.kernel * depth(); }
  Eigen::Map<const Eigen::ArrayXf> kernel(int64_t channel) const {
    return {&weights[channel * kernel_size()], static_cast<Eigen::Index>(kernel_size())};
  }
  // No sum of an int8 layer's channel, without its start, is further from 0 than this.
  double largest_sum(int64_t channel) const {
    return kernel(channel).abs().cast<double>().sum() * UINT8_MAX;
  }
};

// Of a node that the reader has lifted. The second step adds the weights, and all that they decide.
ConvolutionLayer describe_layer(const Node& node, const Tensor& input, const Tensor& output);
Status decode_weights(const Node& node, ConvolutionLayer& layer);

// Moves what it can of the function's bias into the starts, which cost the kernels nothing.
void choose_starts(ConvolutionLayer& layer);

}  // namespace outcrop::emulator
