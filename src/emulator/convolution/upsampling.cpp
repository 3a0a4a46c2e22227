#include "emulator/convolution/upsampling.h"

#include <cstring>

#include "base/arithmetic.h"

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

// The kernels are flipped, so the patch's first pixel has the last tap.
KernelSource split_into_taps(const KernelSource& whole, int64_t taps) {
  const int64_t tap_bytes = whole.size / taps * size_of(whole.type);
  const AlignedBuffer kernel(whole.size * kSizeOf<float>);
  AlignedBuffer split(whole.count * taps * tap_bytes);
  for (int64_t channel = 0; channel < whole.count; ++channel) {
    whole.read(channel, kernel.data());
    for (int64_t tap = 0; tap < taps; ++tap) {
      std::memcpy(split.data() + ((taps - 1 - tap) * whole.count + channel) * tap_bytes,
                  kernel.data() + tap * tap_bytes, tap_bytes);
    }
  }
  return {whole.type, whole.count * taps, whole.size / taps,
          [tap_bytes, kernels = SharedBytes(std::move(split))](int64_t channel, uint8_t* target) {
            std::memcpy(target, kernels.data() + channel * tap_bytes, tap_bytes);
          }};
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
  if (layer.weights.read) {
    pointwise.weights = split_into_taps(layer.weights, taps);
  }
  pointwise.facts = repeated(layer.facts, taps);  // They still bound the weights.
  pointwise.starts = repeated(layer.starts, taps);
  ChannelFunction& function = pointwise.function;
  function.bias = repeated(function.bias, taps);
  function.scale = repeated(function.scale, taps);
  function.activation.negative_slopes = repeated(function.activation.negative_slopes, taps);
  function.activation.offsets = repeated(function.activation.offsets, taps);
  return pointwise;
}

}  // namespace outcrop::emulator
