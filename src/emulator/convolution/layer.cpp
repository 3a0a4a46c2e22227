#include "emulator/convolution/layer.h"

#include <numeric>

namespace outcrop::emulator {

Result<ConvolutionLayer> decode_layer(const Node& node, const Tensor& input, const Tensor& output) {
  if (!node.convolution) {
    return Status::unsupported("a convolution that is not for the NPU");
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

  // The graph's sums are of stored inputs, which is more by the zero point times every weight.
  layer.function = node.function;
  if (input.encoding.zero_point != 0) {
    auto kernel = layer.weights.begin();
    for (double& bias : layer.function.bias) {
      bias +=
          input.encoding.zero_point * std::accumulate(kernel, kernel + layer.kernel_size(), 0.0);
      kernel += layer.kernel_size();
    }
  }
  return layer;
}

}  // namespace outcrop::emulator
