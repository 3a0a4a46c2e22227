#include "rknn/export/layers.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace outcrop::tool {
namespace {

using Integers = Attributes::Integers;
using Reals = std::vector<double>;

// ---- Activations

template <typename Value>
bool is_uniform(const std::vector<Value>& values) {
  return std::equal(values.begin() + 1, values.end(), values.begin());
}

// A constant that broadcasts along axis 1 of `shape`.
template <typename Value>
Name per_channel(Exporter& exporter, const std::vector<Value>& values, const Shape& shape) {
  if (is_uniform(values)) {
    return exporter.real(values.front());
  }
  Shape along_channels(shape.size() - 1, 1);
  along_channels.front() = shape[kChannelAxis];
  return exporter.constant(DataType::kFloat32, along_channels, {values.begin(), values.end()});
}

// The table itself, since a function's name does not give its parameters. Each segment is a line,
// and those left of 0 lie at the end, where negative indices find them.
Name export_table(Exporter& exporter, const Name& x, const LookupTable& table) {
  constexpr int kSideSegments = LookupTable::kEntries;  // The last is the line beyond the end.
  constexpr int kSegments = 2 * kSideSegments;
  const double width = table.reach / (LookupTable::kEntries - 1);
  Reals slopes;
  Reals intercepts;
  for (int place = 0; place < kSegments; ++place) {
    const double start = (place < kSideSegments ? place : place - kSegments) * width;
    slopes.push_back((table.at(start + width / 2) - table.at(start)) / (width / 2));
    intercepts.push_back(table.at(start) - slopes.back() * start);
  }
  const Name position = exporter.apply("Mul", {x, exporter.real(1 / width)});
  const Name inside = exporter.bounded(position, {-kSideSegments, kSideSegments - 1});
  const Name segment =
      exporter.cast(exporter.apply("Floor", {inside}), DataType::kFloat32, DataType::kInt32);
  const auto look_up = [&](const Reals& values) {
    const Name entries = exporter.constant(DataType::kFloat32, {kSegments}, values);
    return exporter.apply("Gather", {entries, segment});
  };
  const Name rise = exporter.apply("Mul", {x, look_up(slopes)});
  return exporter.apply("Add", {rise, look_up(intercepts)});
}

// Up to the addend. The rounding in front of a table is left out: it is far finer than a step.
Name export_activation(Exporter& exporter, Name value, const Activation& activation,
                       const Shape& shape) {
  if (const std::vector<float>& slopes = activation.negative_slopes; !slopes.empty()) {
    value = is_uniform(slopes)
                ? exporter.apply("LeakyRelu", {value}, one_attribute("alpha", Reals{slopes[0]}))
                : exporter.apply("PRelu", {value, per_channel(exporter, slopes, shape)});
  }
  if (!activation.offsets.empty()) {
    value = exporter.apply("Add", {value, per_channel(exporter, activation.offsets, shape)});
  }
  if (activation.table) {
    value = export_table(exporter, value, *activation.table);
  }
  return exporter.bounded(value, activation.bounds_before_addend);
}

// ---- Weights and biases

// A constant in whole steps, with one size of step for each output channel.
struct Stepped {
  Shape shape;
  size_t channel_axis = 0;
  Reals counts;
  Reals steps;
};

Name as_reals(Exporter& exporter, Stepped constant) {
  const int64_t inner = product(constant.shape, constant.channel_axis + 1, constant.shape.size());
  for (size_t i = 0; i < constant.counts.size(); ++i) {
    constant.counts[i] *= constant.steps[i / inner % constant.steps.size()];
  }
  return exporter.constant(DataType::kFloat32, constant.shape, constant.counts);
}

Name dequantized(Exporter& exporter, Stepped constant, DataType type, double zero_point) {
  for (double& count : constant.counts) {
    count += zero_point;
  }
  const Shape channels = {static_cast<int64_t>(constant.steps.size())};
  return exporter.apply(
      "DequantizeLinear",
      {exporter.constant(type, constant.shape, constant.counts),
       exporter.constant(DataType::kFloat32, channels, constant.steps),
       exporter.constant(type, channels, Reals(constant.steps.size(), zero_point))},
      one_attribute("axis", Integers{static_cast<int64_t>(constant.channel_axis)}));
}

// The lowest and the highest count, with 0 between them.
std::pair<double, double> range_of(const Stepped& constant) {
  const auto [low, high] = std::minmax_element(constant.counts.begin(), constant.counts.end());
  return {std::min(*low, 0.0), std::max(*high, 0.0)};
}

// The vendor gives each channel a zero point of its own, which ONNX Runtime refuses to run. int16
// holds the same numbers without any. And its int8 kernels overflow on AVX2, unlike those for
// uint8.
Name export_weights(Exporter& exporter, Stepped weights) {
  const auto [low, high] = range_of(weights);
  if (high - low <= UINT8_MAX) {
    return dequantized(exporter, std::move(weights), DataType::kUInt8, -low);
  }
  if (low >= INT16_MIN && high <= INT16_MAX) {
    return dequantized(exporter, std::move(weights), DataType::kInt16, 0);
  }
  return as_reals(exporter, std::move(weights));
}

Name export_biases(Exporter& exporter, Stepped biases) {
  const auto [low, high] = range_of(biases);
  if (low >= INT32_MIN && high <= INT32_MAX) {
    return dequantized(exporter, std::move(biases), DataType::kInt32, 0);
  }
  return as_reals(exporter, std::move(biases));
}

// From the graph's order to ONNX's, whose transposed kernels are not flipped and have the input
// channel first.
Stepped arrange_weights(const Convolution& convolution, const std::vector<float>& weights,
                        int64_t outputs) {
  const Window& window = convolution.window;
  const int64_t taps = window.rows.kernel * window.columns.kernel;
  const int64_t inputs = static_cast<int64_t>(weights.size()) / (outputs * taps);
  const bool has_inputs_first = convolution.is_transposed && !convolution.is_depthwise;
  Stepped arranged;
  arranged.shape = {outputs, inputs, window.rows.kernel, window.columns.kernel};
  if (has_inputs_first) {
    std::swap(arranged.shape[0], arranged.shape[1]);
    arranged.channel_axis = 1;
  }
  arranged.counts.resize(weights.size());
  auto weight = weights.begin();
  for (int64_t output = 0; output < outputs; ++output) {
    for (int64_t tap = 0; tap < taps; ++tap) {
      const int64_t place = convolution.is_transposed ? taps - 1 - tap : tap;
      for (int64_t input = 0; input < inputs; ++input) {
        const int64_t kernel =
            has_inputs_first ? input * outputs + output : output * inputs + input;
        arranged.counts[kernel * taps + place] = *weight++;
      }
    }
  }
  return arranged;
}

// ---- Windows

// How far the last window reaches beyond the input. Negative if it ends in front of that.
int64_t overhang(const WindowAxis& window, int64_t input, int64_t output) {
  return window.span(output) - window.pad - input;
}

Attributes transposed_attributes(const Window& window, const Shape& input, const Shape& output) {
  // It is the inverse of a convolution from the output to the input.
  const Shape& wide = output;
  const Shape& narrow = input;
  Attributes attributes = window_attributes(window, wide, narrow);
  const int64_t rows = overhang(window.rows, wide[kRowAxis], narrow[kRowAxis]);
  const int64_t columns = overhang(window.columns, wide[kColumnAxis], narrow[kColumnAxis]);
  attributes.set("output_padding",
                 Integers{std::max<int64_t>(-rows, 0), std::max<int64_t>(-columns, 0)});
  return attributes;
}

}  // namespace

Attributes window_attributes(const Window& window, const Shape& input, const Shape& output) {
  const auto pad_behind = [&](const WindowAxis& along, ImageAxis axis) {
    return std::max<int64_t>(overhang(along, input[axis], output[axis]), 0);
  };
  Attributes attributes;
  attributes.set("kernel_shape", Integers{window.rows.kernel, window.columns.kernel});
  attributes.set("strides", Integers{window.rows.stride, window.columns.stride});
  if (window.rows.dilation > 1 || window.columns.dilation > 1) {
    attributes.set("dilations", Integers{window.rows.dilation, window.columns.dilation});
  }
  attributes.set("pads",
                 Integers{window.rows.pad, window.columns.pad, pad_behind(window.rows, kRowAxis),
                          pad_behind(window.columns, kColumnAxis)});
  return attributes;
}

Name trimmed(Exporter& exporter, const Name& value, const Window& window, const Shape& input,
             const Shape& output) {
  const auto has_room = [&](const WindowAxis& along, ImageAxis axis) {
    return overhang(along, input[axis], output[axis] + 1) <= 0;
  };
  if (!has_room(window.rows, kRowAxis) && !has_room(window.columns, kColumnAxis)) {
    return value;
  }
  return exporter.apply(
      "Slice", {value, exporter.integers(Shape(kImageRank, 0)), exporter.integers(output)});
}

Result<Name> export_convolution(Exporter& exporter, const Node& node,
                                const Convolution& convolution) {
  constexpr size_t kAddend = 1;
  const Tensor& input = exporter.graph().tensors[node.inputs[0]];
  const Shape& shape = exporter.graph().tensors[node.outputs[0]].shape;
  const int64_t outputs = shape[kChannelAxis];
  ASSIGN_OR_RETURN(std::vector<float> stored, convolution.read_weights());

  // The graph's sums are of stored inputs, and ONNX's of real ones.
  Stepped biases = {{outputs}, 0, node.function.bias, node.function.scale};
  Reals weight_steps;
  const auto kernel_size = static_cast<ptrdiff_t>(stored.size() / outputs);
  auto kernel = stored.begin();
  for (int64_t channel = 0; channel < outputs; ++channel, kernel += kernel_size) {
    biases.counts[channel] +=
        input.encoding.zero_point * std::accumulate(kernel, kernel + kernel_size, 0.0);
    // A pruned channel has the scale 0, which runtimes divide by.
    if (biases.steps[channel] == 0) {
      std::fill_n(kernel, kernel_size, 0.0F);
      biases.counts[channel] = 0;
      biases.steps[channel] = 1;
    }
    weight_steps.push_back(biases.steps[channel] / input.encoding.scale);
  }
  Stepped weights = arrange_weights(convolution, stored, outputs);
  weights.steps = std::move(weight_steps);

  const bool is_real = is_float(input.type());
  const Names operands = {exporter.value_of(node.inputs[0]),
                          (is_real ? as_reals : export_weights)(exporter, std::move(weights)),
                          (is_real ? as_reals : export_biases)(exporter, std::move(biases))};
  const Window& window = convolution.window;
  Attributes attributes = convolution.is_transposed
                              ? transposed_attributes(window, input.shape, shape)
                              : window_attributes(window, input.shape, shape);
  attributes.set_integer("group", convolution.is_depthwise ? outputs : 1);
  Name value =
      exporter.apply(convolution.is_transposed ? "ConvTranspose" : "Conv", operands, attributes);
  if (!convolution.is_transposed) {
    value = trimmed(exporter, value, window, input.shape, shape);
  }
  value = export_activation(exporter, value, node.function.activation, shape);
  if (node.inputs.size() > kAddend) {
    value = exporter.apply("Add", {value, exporter.value_of(node.inputs[kAddend])});
  }
  return value;
}

Name export_channel_function(Exporter& exporter, const Node& node) {
  const Tensor& input = exporter.graph().tensors[node.inputs[0]];
  const ChannelFunction& function = node.function;
  Reals factors;
  Reals terms;
  for (size_t channel = 0; channel < function.scale.size(); ++channel) {
    factors.push_back(function.scale[channel] / input.encoding.scale);
    terms.push_back((input.encoding.zero_point + function.bias[channel]) * function.scale[channel]);
  }
  Name value = exporter.value_of(node.inputs[0]);
  value = exporter.apply("Mul", {value, per_channel(exporter, factors, input.shape)});
  if (terms != Reals(terms.size(), 0)) {
    value = exporter.apply("Add", {value, per_channel(exporter, terms, input.shape)});
  }
  return export_activation(exporter, value, function.activation, input.shape);
}

}  // namespace outcrop::tool
