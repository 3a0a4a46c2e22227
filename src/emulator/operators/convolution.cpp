// Conv and ConvTranspose: as the reader lifted them from the NPU, or with ONNX's plain operands.
#include <algorithm>
#include <utility>

#include "emulator/convolution/emit.h"
#include "emulator/operators.h"
#include "emulator/operators/along_axis.h"
#include "emulator/operators/walk.h"

namespace outcrop::emulator {
namespace {

enum Operand : size_t { kInput, kWeights, kBias };

// ONNX's convolution, of any rank.
struct Geometry {
  bool is_transposed;
  int64_t groups;
  int64_t group_inputs;
  int64_t group_outputs;
  Shape kernel;
  std::vector<Slide> slides;

  int64_t outputs() const { return groups * group_outputs; }

  // Where the kernel of an output channel for one input of its group starts among the weights.
  int64_t kernel_start(int64_t output, int64_t input) const {
    const int64_t group = output / group_outputs;
    const int64_t number =
        is_transposed ? (group * group_inputs + input) * group_outputs + output % group_outputs
                      : output * group_inputs + input;
    return number * element_count(kernel);
  }

  // The position in a channel of `sizes` that a tap meets. Negative if it meets none.
  int64_t source_of(const Index& output, const Index& tap, const Shape& sizes) const {
    int64_t position = 0;
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
      const WindowAxis& window = slides[axis].window;
      const int64_t offset = tap[axis] * window.dilation - window.pad;
      const int64_t index = is_transposed ? (output[axis] - offset) / window.stride
                                          : output[axis] * window.stride + offset;
      if (index < 0 || index >= sizes[axis] ||
          (is_transposed && index * window.stride + offset != output[axis])) {
        return -1;
      }
      position = position * sizes[axis] + index;
    }
    return position;
  }
};

Result<Geometry> read_geometry(const Operation& operation, bool is_transposed) {
  if (!operation.has_input(kWeights)) {
    return Status::unsupported("its weights are in no plain form");
  }
  RETURN_IF_ERROR(operation.expect_real_constant(kWeights));
  RETURN_IF_ERROR(operation.expect_real_constant(kBias));
  const Shape& input = operation.input(kInput).shape;
  const Shape& weights = operation.input(kWeights).shape;
  const int64_t groups = operation.attributes().integer("group", 1);
  if (weights.size() <= kRowAxis || groups < 1 || weights[0] % groups != 0) {
    return operation.shape_mismatch();
  }
  Geometry geometry = {is_transposed,
                       groups,
                       weights[1],
                       weights[0] / groups,
                       {weights.begin() + kRowAxis, weights.end()},
                       {}};
  if (is_transposed) {
    std::swap(geometry.group_inputs, geometry.group_outputs);
  }
  ASSIGN_OR_RETURN(geometry.slides,
                   slide_window(operation.attributes(), geometry.kernel, input, is_transposed));
  if (input[kChannelAxis] != groups * geometry.group_inputs ||
      (operation.has_input(kBias) && operation.input(kBias).count() != geometry.outputs())) {
    return operation.shape_mismatch();
  }
  RETURN_IF_ERROR(
      operation.expect_shape(slid_shape(input[kBatchAxis], geometry.outputs(), geometry.slides)));
  return geometry;
}

// The definition. It also serves volumes, and weights that are no constants.
Value emit_plainly(const Operation& operation, const Geometry& geometry) {
  Planner& planner = operation.planner();
  const Value input = operation.real_operand(kInput, Layout::kRowMajor);
  const Value weights = operation.real_operand(kWeights, Layout::kRowMajor);
  const bool has_bias = operation.has_input(kBias);
  const Value biases = has_bias ? operation.real_operand(kBias, Layout::kRowMajor) : weights;
  Value result = operation.real_result(Layout::kRowMajor);
  const Shape sizes(input.shape.begin() + kRowAxis, input.shape.end());
  const Shape outputs(result.shape.begin() + kRowAxis, result.shape.end());
  planner.emit({input, weights, biases, result}, [=](const Frame& frame) {
    frame.threads.run(product(result.shape, 0, kRowAxis), [&](int64_t plane, int /*thread*/) {
      const int64_t channel = plane % geometry.outputs();
      const int64_t plane_size = element_count(sizes);
      const float* group = frame.at<float>(input.buffer) +
                           plane / geometry.group_outputs * geometry.group_inputs * plane_size;
      const float* kernels = frame.at<float>(weights.buffer) + geometry.kernel_start(channel, 0);
      const int64_t kernel_step =
          geometry.kernel_start(channel, 1) - geometry.kernel_start(channel, 0);
      float* target = frame.at<float>(result.buffer) + plane * element_count(outputs);
      Index output{};
      do {
        double sum = has_bias ? frame.at<float>(biases.buffer)[channel] : 0;
        Index tap{};
        const float* weight = kernels;
        do {
          const int64_t source = geometry.source_of(output, tap, sizes);
          for (int64_t i = 0; source >= 0 && i < geometry.group_inputs; ++i) {
            sum += double{group[i * plane_size + source]} * weight[i * kernel_step];
          }
          ++weight;
        } while (advance(tap, geometry.kernel));
        *target++ = static_cast<float>(sum);
      } while (advance(output, outputs));
    });
  });
  return result;
}

double real_element(const Tensor& tensor, int64_t position) {
  return (load_element(tensor.type(), tensor.data.data(), position) - tensor.encoding.zero_point) *
         tensor.encoding.scale;
}

// Of the output channels from `first` on. A transposed convolution's are flipped.
KernelView view_kernels(const Geometry& geometry, int64_t first) {
  const int64_t taps = element_count(geometry.kernel);
  const auto start_of = [&geometry, first, taps](int64_t channel) {
    return geometry.kernel_start(first + channel, 0) + (geometry.is_transposed ? taps - 1 : 0);
  };
  return {start_of, taps, geometry.is_transposed ? -1 : 1, geometry.group_inputs,
          geometry.kernel_start(0, 1) - geometry.kernel_start(0, 0)};
}

// The output channels from `first` on, as many as `shape` has. It borrows its arguments.
RealLayer layer_of(const Operation& operation, const Geometry& geometry, const Shape& shape,
                   int64_t first) {
  const Tensor& weights = operation.input(kWeights);
  const int64_t end = first + shape[kChannelAxis];
  RealLayer layer;
  layer.output = shape;
  layer.window = {geometry.slides[0].window,
                  geometry.slides.size() > 1 ? geometry.slides[1].window : WindowAxis()};
  layer.is_transposed = geometry.is_transposed;
  layer.weights = kernels_in(weights, end - first, view_kernels(geometry, first));
  for (int64_t channel = first; channel < end; ++channel) {
    layer.biases.push_back(
        operation.has_input(kBias) ? real_element(operation.input(kBias), channel) : 0);
    if (!weights.steps.empty()) {
      layer.steps.push_back(weights.steps[channel % weights.steps.size()]);
    }
  }
  return layer;
}

// A signal is an image of one column. Groups of one input make a depthwise layer, and other groups
// a layer each.
Result<Value> emit_as_layers(const Operation& operation, const Geometry& geometry) {
  Planner& planner = operation.planner();
  const Encoding encoding = operation.output().encoding;
  Shape from = operation.input(kInput).shape;
  Shape to = operation.output().shape;
  from.resize(kImageRank, 1);
  to.resize(kImageRank, 1);
  Value input =
      planner.in_layout(planner.reshaped(operation.operand(kInput), from), Layout::kChannelsLast);
  if (geometry.groups == 1 || geometry.group_inputs == 1) {
    RealLayer layer = layer_of(operation, geometry, to, 0);
    layer.is_depthwise = geometry.groups > 1;
    if (layer.is_depthwise && geometry.group_outputs > 1) {
      std::vector<int64_t> sources = axis_range(0, geometry.outputs());
      for (int64_t& channel : sources) {
        channel /= geometry.group_outputs;
      }
      input = take_slices(planner, input, kChannelAxis, sources);
    }
    return emit_real_layer(planner, std::move(layer), input, encoding);
  }
  const Value result = planner.temporary(to, encoding, Layout::kChannelsLast);
  from[kChannelAxis] = geometry.group_inputs;
  to[kChannelAxis] = geometry.group_outputs;
  for (int64_t group = 0; group < geometry.groups; ++group) {
    const int64_t first = group * geometry.group_outputs;
    const Value own =
        planner.gather(from, input, {group * geometry.group_inputs, input.strides()}, input.layout);
    ASSIGN_OR_RETURN(
        const Value part,
        emit_real_layer(planner, layer_of(operation, geometry, to, first), own, encoding));
    planner.copy(to, part, {0, part.strides()}, result, {first, result.strides()});
  }
  return result;
}

Status plan_from_operands(const Operation& operation, bool is_transposed) {
  ASSIGN_OR_RETURN(const Geometry geometry, read_geometry(operation, is_transposed));
  if (!operation.is_tuned() || geometry.kernel.size() > 2 ||
      !operation.are_constant({kWeights, kBias})) {
    operation.define(emit_plainly(operation, geometry));
    return Status::ok();
  }
  ASSIGN_OR_RETURN(const Value result, emit_as_layers(operation, geometry));
  return operation.define_if_wanted(result, 0);
}

Status plan_convolution(const Operation& operation) {
  constexpr size_t kAddend = 1;
  if (!operation.node().convolution) {
    return plan_from_operands(operation, false);
  }
  std::optional<Value> addend;
  if (operation.has_input(kAddend)) {
    ASSIGN_OR_RETURN(addend, operation.broadcast_operand(kAddend, Layout::kChannelsLast));
  }
  ASSIGN_OR_RETURN(const Value result, emit_lifted_layer(operation, addend));
  operation.define(result);
  return Status::ok();
}

Status plan_transposed(const Operation& operation) { return plan_from_operands(operation, true); }

}  // namespace

OperatorTable convolution_operators() {
  return {
      {kConvolutionOp, 1, plan_convolution, Computes::kReals,
       "auto_pad dilations group kernel_shape pads strides", kNotForNpu},
      {"ConvTranspose", 1, plan_transposed, Computes::kReals,
       "auto_pad dilations group kernel_shape output_padding output_shape pads strides",
       kNotForNpu},
  };
}

}  // namespace outcrop::emulator
