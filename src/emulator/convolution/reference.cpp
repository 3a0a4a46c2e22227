#include "emulator/convolution/reference.h"

#include <Eigen/Core>

#include <optional>

namespace outcrop::emulator {
namespace {

// The input position that a tap meets, unless that is padding or lies between a transposed
// convolution's inputs.
std::optional<int64_t> source_of(const WindowAxis& window, bool is_transposed, int64_t input_size,
                                 int64_t output, int64_t tap) {
  int64_t position = output * window.stride - window.pad + tap * window.dilation;
  if (is_transposed) {
    const int64_t spread = output - (window.extent() - 1 - window.pad) + tap * window.dilation;
    if (spread % window.stride != 0) {
      return std::nullopt;
    }
    position = spread / window.stride;
  }
  if (position < 0 || position >= input_size) {
    return std::nullopt;
  }
  return position;
}

double sum_window(const ConvolutionLayer& layer, const float* weights, const float* image,
                  int64_t row, int64_t column, int64_t channel) {
  const Window& window = layer.window;
  const auto vector_at = [&](const float* first) {
    return Eigen::Map<const Eigen::VectorXf>(first, layer.depth()).cast<double>();
  };
  weights += channel * layer.kernel_size();
  const float* channels = image + (layer.is_depthwise ? channel : 0);
  double sum = layer.starts[channel];
  for (int64_t tap_row = 0; tap_row < window.rows.kernel; ++tap_row) {
    for (int64_t tap_column = 0; tap_column < window.columns.kernel; ++tap_column) {
      const auto y = source_of(window.rows, layer.is_transposed, layer.input.rows, row, tap_row);
      const auto x =
          source_of(window.columns, layer.is_transposed, layer.input.columns, column, tap_column);
      if (y && x) {
        const float* pixel = channels + (*y * layer.input.columns + *x) * layer.input.channels;
        sum += vector_at(pixel).dot(vector_at(weights));
      }
      weights += layer.depth();
    }
  }
  return sum;
}

}  // namespace

void convolve_plainly(const ConvolutionLayer& layer, const float* weights, const float* steps,
                      const float* addend, float* output) {
  for (int64_t sample = 0; sample < layer.batch; ++sample) {
    const float* image = steps + sample * layer.input.count();
    for (int64_t row = 0; row < layer.output.rows; ++row) {
      for (int64_t column = 0; column < layer.output.columns; ++column) {
        for (int64_t channel = 0; channel < layer.output.channels; ++channel) {
          const double sum = sum_window(layer, weights, image, row, column, channel);
          const double added = addend == nullptr ? 0 : *addend++;
          *output++ = static_cast<float>(layer.function.apply(sum, channel, added));
        }
      }
    }
  }
}

}  // namespace outcrop::emulator
