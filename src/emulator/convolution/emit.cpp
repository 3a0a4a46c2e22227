#include "emulator/convolution/emit.h"

#include <cmath>
#include <utility>

#include "emulator/convolution/direct.h"
#include "emulator/convolution/reference.h"
#include "emulator/convolution/upsampling.h"
#include "emulator/convolution/winograd.h"

namespace outcrop::emulator {
namespace {

// The values around a layer.
struct Wiring {
  Value input;
  std::optional<Value> addend;
  Encoding output;
};

Packer next_packer(Planner& planner) {
  return {*planner.cpu().kernels, planner.options().weights, planner.next_layer_key()};
}

Value room_for(Planner& planner, const ConvolutionLayer& layer, Encoding encoding) {
  return planner.temporary(
      {layer.batch, layer.output.channels, layer.output.rows, layer.output.columns}, encoding,
      Layout::kChannelsLast);
}

Value emit_reference(Planner& planner, ConvolutionLayer layer, const Wiring& wiring) {
  Value stored = wiring.input;
  stored.encoding.scale = 1;  // The layer's function holds the scale.
  const Value steps = planner.in_encoding(stored, kRealValues);
  std::optional<Value> addend;
  if (wiring.addend) {
    addend = planner.in_encoding(*wiring.addend, kRealValues);
  }
  Value result = room_for(planner, layer, kRealValues);
  planner.emit({steps, addend.value_or(steps), result},
               [layer = std::move(layer), steps, addend, result](const Frame& frame) {
                 convolve_plainly(layer, frame.at<float>(steps.buffer),
                                  addend ? frame.at<float>(addend->buffer) : nullptr,
                                  frame.at<float>(result.buffer));
               });
  return result;
}

// `Method` is DirectConvolution or WinogradConvolution.
template <typename Method>
Result<Value> emit_with(Planner& planner, ConvolutionLayer layer, const Wiring& wiring,
                        Packer& packer) {
  const Value& input = wiring.input;
  const std::optional<Value>& addend = wiring.addend;
  const Value result = room_for(planner, layer, wiring.output);
  ASSIGN_OR_RETURN(Method method,
                   Method::create(std::move(layer), wiring.output,
                                  addend ? std::optional(addend->encoding) : std::nullopt,
                                  planner.cpu(), packer));
  RETURN_IF_ERROR(packer.finish());
  planner.reserve_scratch(method.scratch_size());
  planner.emit({input, addend.value_or(input), result},
               [method = std::move(method), input, addend, result](const Frame& frame) {
                 method.run(frame.at(input.buffer), addend ? frame.at(addend->buffer) : nullptr,
                            frame.at(result.buffer), frame);
               });
  return result;
}

// Each input pixel's results, which lie side by side, go to a patch of the output.
Result<Value> emit_upsampling(Planner& planner, const ConvolutionLayer& layer, const Wiring& wiring,
                              Packer& packer) {
  ASSIGN_OR_RETURN(const Value patches,
                   emit_with<DirectConvolution>(planner, as_pointwise(layer), wiring, packer));
  const Value result = room_for(planner, layer, patches.encoding);
  const int64_t patch_rows = layer.window.rows.stride;
  const int64_t patch_line = layer.window.columns.stride * layer.output.channels;
  const int64_t row = layer.output.columns * layer.output.channels;
  const Shape shape = {layer.batch * layer.input.rows, layer.input.columns, patch_rows, patch_line};
  planner.copy(shape, patches, {0, strides_of(shape, Layout::kRowMajor)}, result,
               {0, {patch_rows * row, patch_line, row, 1}});
  return result;
}

Result<Value> emit_tuned(Planner& planner, ConvolutionLayer layer, const Wiring& wiring,
                         Packer& packer) {
  const auto suits_winograd = [&] {
    return wiring.output.type == DataType::kInt8 &&
           WinogradConvolution::suits(layer, *planner.cpu().kernels);
  };
  // A stored choice is not trusted with a shape that the method cannot take.
  if (packer.choose_winograd(layer, suits_winograd) &&
      (!layer.weights.empty() || suits_winograd())) {
    return emit_with<WinogradConvolution>(planner, std::move(layer), wiring, packer);
  }
  if (!wiring.addend && has_separate_patches(layer)) {
    return emit_upsampling(planner, layer, wiring, packer);
  }
  return emit_with<DirectConvolution>(planner, std::move(layer), wiring, packer);
}

// The layer in integers, if it is one of int8 that the kernels can take.
std::optional<ConvolutionLayer> in_whole_steps(ConvolutionLayer layer,
                                               const std::vector<float>& steps) {
  constexpr float kLargestRest = 1e-3F;
  const auto channels = static_cast<size_t>(layer.output.channels);
  for (size_t channel = 0; channel < channels; ++channel) {
    const float step = steps[steps.size() == channels ? channel : 0];
    float* kernel = &layer.weights[channel * layer.kernel_size()];
    for (float* weight = kernel; weight < kernel + layer.kernel_size(); ++weight) {
      const float multiple = std::exchange(*weight, std::nearbyint(*weight / step)) / step;
      if (!(std::abs(multiple - *weight) <= kLargestRest)) {
        return std::nullopt;
      }
    }
    layer.function.scale[channel] = double{step} * layer.input_encoding.scale;
    layer.function.bias[channel] /= layer.function.scale[channel];
  }
  choose_starts(layer);
  return can_pack(layer) ? std::optional(std::move(layer)) : std::nullopt;
}

// In integers if it can be. Otherwise it reads floats.
void add_real_weights(const RealLayer& real, ConvolutionLayer& layer) {
  layer.weights = real.read_weights();
  if (layer.input_encoding.type == DataType::kInt8 && !real.steps.empty()) {
    if (std::optional<ConvolutionLayer> whole = in_whole_steps(layer, real.steps)) {
      layer = std::move(*whole);
      return;
    }
  }
  if (!is_float(layer.input_encoding.type)) {
    layer.input_encoding = kRealValues;
  }
  choose_starts(layer);
}

}  // namespace

Result<Value> emit_lifted_layer(const Operation& operation, const std::optional<Value>& addend) {
  Planner& planner = operation.planner();
  const Tensor& output = operation.output();
  ConvolutionLayer layer = describe_layer(operation.node(), operation.input(0), output);
  Wiring wiring = {operation.operand(0, Layout::kChannelsLast), addend, output.encoding};
  const bool may_tune = operation.is_tuned() && (!addend || addend->type() == output.type());
  Packer packer = next_packer(planner);
  if (may_tune && packer.recall(layer)) {
    wiring.input = planner.in_encoding(wiring.input, layer.input_encoding);
    return emit_tuned(planner, std::move(layer), wiring, packer);
  }
  RETURN_IF_ERROR(decode_weights(operation.node(), layer));
  if (may_tune && can_pack(layer)) {
    return emit_tuned(planner, std::move(layer), wiring, packer);
  }
  return emit_reference(planner, std::move(layer), wiring);
}

Result<Value> emit_real_layer(Planner& planner, RealLayer real, Value input, Encoding encoding) {
  ConvolutionLayer layer;
  layer.batch = input.shape[kBatchAxis];
  layer.input = ImageSize::of(input.shape);
  layer.output = ImageSize::of(real.output);
  layer.input_encoding = input.encoding;
  layer.window = real.window;
  layer.is_depthwise = real.is_depthwise;
  layer.is_transposed = real.is_transposed;
  layer.function.bias = std::move(real.biases);
  layer.function.scale.assign(layer.output.channels, 1);
  layer.function.activation.bounds = real.bounds;
  Packer packer = next_packer(planner);
  if (!packer.recall(layer)) {
    add_real_weights(real, layer);
  }
  input =
      planner.in_encoding(planner.in_layout(input, Layout::kChannelsLast), layer.input_encoding);
  return emit_tuned(planner, std::move(layer), {input, std::nullopt, encoding}, packer);
}

}  // namespace outcrop::emulator
