#include "emulator/convolution/emit.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "base/half.h"
#include "emulator/convolution/direct.h"
#include "emulator/convolution/reference.h"
#include "emulator/convolution/upsampling.h"
#include "emulator/convolution/winograd.h"
#include "kernels/strided_copy.h"

namespace outcrop::emulator {
namespace {

// The values around a layer.
struct Wiring {
  Value input;
  std::optional<Value> addend;
  Encoding output;
};

Packer next_packer(Planner& planner) {
  return {planner.cpu(), planner.options().weights, planner.next_layer_key()};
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
  std::vector<float> weights = std::exchange(layer.weights, {}).read_all();
  planner.emit({steps, addend.value_or(steps), result},
               [=, layer = std::move(layer), weights = std::move(weights)](const Frame& frame) {
                 convolve_plainly(layer, weights.data(), frame.at<float>(steps.buffer),
                                  addend ? frame.at<float>(addend->buffer) : nullptr,
                                  frame.at<float>(result.buffer));
               });
  return result;
}

// `Method` is DirectConvolution or WinogradConvolution.
template <typename Method>
Result<Value> emit_with(Planner& planner, ConvolutionLayer&& layer, const Wiring& wiring,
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
  const Value room = planner.temporary({method.room_size()}, {DataType::kUInt8}, Layout::kRowMajor);
  planner.emit({input, addend.value_or(input), result, room},
               [=, method = std::move(method)](const Frame& frame) {
                 method.run({frame.at(input.buffer), addend ? frame.at(addend->buffer) : nullptr,
                             frame.at(result.buffer), frame.at(room.buffer)},
                            frame);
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
  if (packer.choose_winograd(layer, suits_winograd) && (layer.weights.read || suits_winograd())) {
    return emit_with<WinogradConvolution>(planner, std::move(layer), wiring, packer);
  }
  if (!wiring.addend && has_separate_patches(layer)) {
    return emit_upsampling(planner, layer, wiring, packer);
  }
  return emit_with<DirectConvolution>(planner, std::move(layer), wiring, packer);
}

// Turns floats into int16 multiples of `step`, in place. Any other becomes one that is too large.
void count_steps(uint8_t* kernel, int64_t size, float step) {
  constexpr float kLargestRest = 1e-3F;
  constexpr float kShifter = 0x1.8p23F;  // Adding it rounds to a whole number.
  constexpr int64_t kPart = 256;
  for (int64_t first = 0; first < size; first += kPart) {
    const int64_t count = std::min(kPart, size - first);
    int16_t counts[kPart];
    for (int64_t i = 0; i < count; ++i) {
      const float multiple = load_unaligned<float>(kernel + (first + i) * sizeof(float)) / step;
      const float whole = (multiple + kShifter) - kShifter;
      const bool fits = std::abs(multiple - whole) <= kLargestRest && std::abs(whole) <= INT16_MAX;
      counts[i] = static_cast<int16_t>(fits ? whole : INT16_MIN);
    }
    std::memcpy(kernel + first * sizeof(int16_t), counts, count * sizeof(int16_t));
  }
}

// The layer in integers, if it is one of int8 that the kernels can take.
std::optional<ConvolutionLayer> in_whole_steps(ConvolutionLayer layer, std::vector<float> steps,
                                               ThreadPool& threads) {
  const auto channels = static_cast<size_t>(layer.output.channels);
  if (steps.size() != channels) {
    steps.assign(channels, float{steps[0]});
  }
  for (size_t channel = 0; channel < channels; ++channel) {
    layer.function.scale[channel] = double{steps[channel]} * layer.input_encoding.scale;
    layer.function.bias[channel] /= layer.function.scale[channel];
  }
  layer.weights.read = [reals = layer.weights, steps](int64_t channel, uint8_t* kernel) {
    reals.read(channel, kernel);
    count_steps(kernel, reals.size, steps[channel]);
  };
  layer.weights.type = DataType::kInt16;
  layer.facts = study_kernels(layer.weights, threads);
  choose_starts(layer);
  return can_pack(layer) ? std::optional(std::move(layer)) : std::nullopt;
}

// In integers if it can be. Otherwise it reads floats.
void add_real_weights(const RealLayer& real, ConvolutionLayer& layer, ThreadPool& threads) {
  layer.weights = real.weights;
  if (layer.input_encoding.type == DataType::kInt8 && !real.steps.empty() &&
      real.weights.type == DataType::kFloat32) {
    if (std::optional<ConvolutionLayer> whole = in_whole_steps(layer, real.steps, threads)) {
      layer = std::move(*whole);
      return;
    }
  }
  if (!is_float(layer.input_encoding.type)) {
    layer.input_encoding = kRealValues;
  }
  choose_starts(layer);
}

template <typename Element>
void gather(const uint8_t* source, const KernelView& view, uint8_t* kernel) {
  constexpr int64_t kSize = sizeof(Element);
  kernels::copy_plane(source, kernel, {view.taps, view.tap_stride * kSize, view.inputs * kSize},
                      {view.inputs, view.input_stride * kSize, kSize}, kSize);
}

}  // namespace

KernelSource kernels_in(const Tensor& tensor, int64_t count, const KernelView& view) {
  const bool is_plain = is_float(tensor.type()) && tensor.encoding == Encoding{tensor.type()};
  const bool stays_half = tensor.type() == DataType::kFloat16 && is_plain && tensor.steps.empty();
  const int64_t size = view.taps * view.inputs;
  const auto read = [=, &tensor](int64_t channel, uint8_t* kernel) {
    const uint8_t* start = tensor.data.data() + view.start_of(channel) * size_of(tensor.type());
    if (stays_half) {
      return gather<Half>(start, view, kernel);
    }
    if (is_plain && tensor.type() == DataType::kFloat32) {
      return gather<float>(start, view, kernel);
    }
    for (int64_t i = 0; i < size; ++i) {
      const int64_t position =
          i / view.inputs * view.tap_stride + i % view.inputs * view.input_stride;
      store_element(DataType::kFloat32, kernel, i,
                    (load_element(tensor.type(), start, position) - tensor.encoding.zero_point) *
                        tensor.encoding.scale);
    }
  };
  return {stays_half ? DataType::kFloat16 : DataType::kFloat32, count, size, read};
}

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
  RETURN_IF_ERROR(decode_weights(operation.node(), layer, *planner.cpu().threads));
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
    add_real_weights(real, layer, *planner.cpu().threads);
  }
  input =
      planner.in_encoding(planner.in_layout(input, Layout::kChannelsLast), layer.input_encoding);
  return emit_tuned(planner, std::move(layer), {input, std::nullopt, encoding}, packer);
}

}  // namespace outcrop::emulator
