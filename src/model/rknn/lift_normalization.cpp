#include "model/rknn/lift_normalization.h"

#include <cmath>

namespace outcrop::rknn {

Result<ChannelFunction> lift_batch_normalization(const Graph& graph, const Node& node) {
  enum Operand : size_t { kInput, kGain, kBias, kMean, kVariance, kOperandCount };
  constexpr double kDefaultEpsilon = 1e-5;
  const Tensor& input = graph.tensors[node.inputs[kInput]];
  const int64_t channels = input.shape.size() > kChannelAxis ? input.shape[kChannelAxis] : 0;

  std::vector<double> stored[kOperandCount];
  for (size_t operand = kGain; operand < kOperandCount; ++operand) {
    const TensorId id = operand < node.inputs.size() ? node.inputs[operand] : kNoTensor;
    if (id == kNoTensor || !graph.tensors[id].is_constant ||
        graph.tensors[id].count() != channels) {
      return Status::invalid_model("its operand {} is no constant for {} channels", operand,
                                   channels);
    }
    stored[operand] = graph.tensors[id].stored_values();
  }

  ChannelFunction function;
  const double unit =
      double{input.encoding.scale} * graph.tensors[node.inputs[kGain]].encoding.scale;
  const double epsilon = node.attributes.real("epsilon", kDefaultEpsilon);
  for (int64_t channel = 0; channel < channels; ++channel) {
    const double gain = stored[kGain][channel];
    const double bias = stored[kBias][channel];
    if (is_float(input.type())) {
      function.bias.push_back(-stored[kMean][channel]);
      function.scale.push_back(gain / std::sqrt(stored[kVariance][channel] + epsilon));
      function.activation.offsets.push_back(static_cast<float>(bias));
    } else {
      // The compiler has folded the mean, the variance and the zero point into gain and bias.
      function.bias.push_back(0);
      function.scale.push_back(gain * unit);
      function.activation.offsets.push_back(static_cast<float>(bias * unit));
    }
  }
  return function;
}

}  // namespace outcrop::rknn
