#include "emulator/convolution/layer.h"

#include <cmath>

namespace outcrop::emulator {

Result<ConvolutionLayer> decode_layer(const Node& node, const Tensor& input, const Tensor& output) {
  if (!node.convolution) {
    return Status::unsupported("the reader has not lifted it");
  }
  ConvolutionLayer layer;
  layer.batch = input.shape[kBatchAxis];
  layer.input = ImageSize::of(input.shape);
  layer.output = ImageSize::of(output.shape);
  layer.input_encoding = input.encoding;
  layer.window = node.convolution->window;
  layer.is_depthwise = node.convolution->is_depthwise;
  layer.is_transposed = node.convolution->is_transposed;
  ASSIGN_OR_RETURN(layer.weights, node.convolution->read_weights());

  layer.function = node.function;
  for (int64_t channel = 0; !is_float(input.type()) && channel < layer.output.channels; ++channel) {
    // The graph's sums are of stored inputs, which is more by the zero point times every weight.
    layer.function.bias[channel] +=
        input.encoding.zero_point * layer.kernel(channel).cast<double>().sum();
  }
  choose_starts(layer);
  return layer;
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
