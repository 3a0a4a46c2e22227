#include "emulator/convolution/layer.h"

#include <cmath>

namespace outcrop::emulator {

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

Status decode_weights(const Node& node, ConvolutionLayer& layer) {
  ASSIGN_OR_RETURN(layer.weights, node.convolution->read_weights());
  const Encoding input = layer.input_encoding;
  for (int64_t channel = 0; !is_float(input.type) && channel < layer.output.channels; ++channel) {
    // The graph's sums are of stored inputs, which is more by the zero point times every weight.
    layer.function.bias[channel] += input.zero_point * layer.kernel(channel).cast<double>().sum();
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
    if (std::abs(bias) + layer.largest_sum(channel) < INT32_MAX) {
      layer.starts[channel] = static_cast<int32_t>(bias);
      bias -= layer.starts[channel];
    }
  }
}

}  // namespace outcrop::emulator
