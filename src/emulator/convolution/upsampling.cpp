#include "emulator/convolution/upsampling.h"

namespace outcrop::emulator {
namespace {

template <typename T>
std::vector<T> repeated(const std::vector<T>& values, int64_t times) {
  std::vector<T> result;
  for (int64_t time = 0; time < times; ++time) {
    result.insert(result.end(), values.begin(), values.end());
  }
  return result;
}

}  // namespace

bool has_separate_patches(const ConvolutionLayer& layer) {
  const auto tiles = [](const WindowAxis& axis, int64_t input, int64_t output) {
    return axis.kernel == axis.stride && axis.dilation == 1 && axis.pad == 0 &&
           output == input * axis.stride;
  };
  return layer.is_transposed && !layer.is_depthwise &&
         tiles(layer.window.rows, layer.input.rows, layer.output.rows) &&
         tiles(layer.window.columns, layer.input.columns, layer.output.columns);
}

ConvolutionLayer as_pointwise(const ConvolutionLayer& layer) {
  const int64_t taps = layer.window.rows.kernel * layer.window.columns.kernel;
  ConvolutionLayer pointwise = layer;
  pointwise.is_transposed = false;
  pointwise.window = {};
  pointwise.output = {layer.input.rows, layer.input.columns, taps * layer.output.channels};
  pointwise.weights.clear();
  // The kernels are flipped, so the patch's first pixel has the last tap.
  for (int64_t tap = taps - 1; tap >= 0 && !layer.weights.empty(); --tap) {
    for (int64_t channel = 0; channel < layer.output.channels; ++channel) {
      const float* first = layer.kernel(channel).data() + tap * layer.depth();
      pointwise.weights.insert(pointwise.weights.end(), first, first + layer.depth());
    }
  }
  pointwise.starts = repeated(layer.starts, taps);
  ChannelFunction& function = pointwise.function;
  function.bias = repeated(function.bias, taps);
  function.scale = repeated(function.scale, taps);
  function.activation.negative_slopes = repeated(function.activation.negative_slopes, taps);
  function.activation.offsets = repeated(function.activation.offsets, taps);
  return pointwise;
}

}  // namespace outcrop::emulator
