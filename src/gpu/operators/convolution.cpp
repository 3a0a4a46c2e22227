// Conv and ConvTranspose: as the reader lifted them from the NPU, or with ONNX's plain operands.
#include <utility>

#include "base/arithmetic.h"
#include "gpu/fusion.h"
#include "gpu/kernels/convolve.h"
#include "gpu/operators.h"

namespace outcrop::gpu {
namespace {

// A channels-last image, or a signal as an image of one row, under the axes that a layer has.
Value in_groups(Planner& planner, const Value& value, int64_t groups) {
  const Shape& shape = value.shape;
  return planner.reshaped(value.transposed(channels_last(shape)),
                          {shape[kBatchAxis], is_image(shape) ? shape[kRowAxis] : 1, shape.back(),
                           groups, shape[kChannelAxis] / groups});
}

// The layer lacks only its input.
void emit_convolution(const Operation& operation, Layer layer, Finish finish) {
  Planner& planner = operation.planner();
  const AxisOrder order = channels_last(operation.output().shape);
  const int64_t groups = layer.filter.shape[kFilterGroup];
  const TensorId id = fuse_followers(operation, kChannelAxis, finish);
  if (finish.addend) {
    finish.addend = planner.dense(*finish.addend, order);
  }
  layer.input = in_groups(planner, as_layer_input(planner, operation.operand(0), order), groups);
  const Value result = planner.room_for(id, order);
  emit_layer(planner, std::move(layer), finish, in_groups(planner, result, groups));
  planner.define(id, result);
}

// The reader has checked its window against the shapes.
Status plan_lifted(const Operation& operation, const Convolution& convolution) {
  constexpr size_t kAddend = 1;
  Planner& planner = operation.planner();
  if (!is_float(operation.input(0).type())) {
    return Status::unsupported("its sums are integers, which float arithmetic would round");
  }
  const int64_t inputs = operation.input(0).shape[kChannelAxis];
  const int64_t outputs = operation.output().shape[kChannelAxis];
  const int64_t groups = convolution.is_depthwise ? outputs : 1;
  const Window& window = convolution.window;
  const Shape shape = {groups, outputs / groups, window.rows.kernel, window.columns.kernel,
                       inputs / groups};
  std::optional<Finish> finish = Finish::of(operation.node().function, outputs);
  if (!finish || (convolution.is_depthwise && inputs != outputs) ||
      !is_within(shape, kMostElements)) {
    return operation.shape_mismatch();
  }
  if (operation.has_input(kAddend)) {
    ASSIGN_OR_RETURN(finish->addend, operation.broadcast_operand(kAddend));
  }
  std::vector<float> weights;
  if (planner.needs_data()) {
    ASSIGN_OR_RETURN(weights, convolution.read_weights());
    if (static_cast<int64_t>(weights.size()) != element_count(shape)) {
      return operation.shape_mismatch();
    }
  }
  const Bytes bytes(weights.data(), static_cast<int64_t>(weights.size()) * kSizeOf<float>);
  const Value filter = planner.borrow(bytes, shape, kRealValues).transposed({0, 2, 3, 4, 1});
  emit_convolution(operation, {{}, filter, window, convolution.is_transposed}, *finish);
  return Status::ok();
}

// ONNX has [outputs, depth, taps...], and if transposed [inputs, a group's outputs, taps...].
Value filter_of(Planner& planner, const Value& weights, int64_t groups, bool is_transposed) {
  const Shape& shape = weights.shape;
  Value filter = planner.reshaped(weights, {groups, shape[0] / groups, shape[1],
                                            is_image(shape) ? shape[kRowAxis] : 1, shape.back()});
  if (!is_transposed) {
    return filter.transposed({0, 3, 4, 2, 1});
  }
  filter = filter.transposed({0, 3, 4, 1, 2});
  for (const size_t axis : {kTapRow, kTapColumn}) {
    filter = filter.sliced(axis, {filter.shape[axis] - 1, -1, filter.shape[axis]});
  }
  return filter;
}

Result<Finish> read_bias(const Operation& operation, size_t number) {
  const Shape& shape = operation.output().shape;
  Finish finish = Finish::identity(shape[kChannelAxis]);
  finish.activation.bounds = operation.bounds();
  if (!operation.has_input(number)) {
    return finish;
  }
  const Tensor& bias = operation.input(number);
  if (bias.count() != shape[kChannelAxis]) {
    return operation.shape_mismatch();
  }
  if (bias.is_constant) {
    finish.shifts = bias.real_values();
  } else {
    Shape by_channel(shape.size(), 1);
    by_channel[kChannelAxis] = bias.count();
    finish.addend =
        operation.planner().reshaped(operation.operand(number), by_channel).repeated(shape);
  }
  return finish;
}

Status plan_from_operands(const Operation& operation, bool is_transposed) {
  enum Operand : size_t { kInput, kWeights, kBias };
  if (!operation.has_input(kWeights)) {
    return Status::unsupported("its weights are in no plain form");
  }
  const Shape& input = operation.input(kInput).shape;
  const Shape& weights = operation.input(kWeights).shape;
  const int64_t groups = operation.attributes().integer("group", 1);
  if (weights.size() <= kRowAxis || weights.size() > kImageRank) {
    return Status::unsupported("only signals and images are implemented");
  }
  if (groups < 1 || weights[0] % groups != 0) {
    return operation.shape_mismatch();
  }
  ASSIGN_OR_RETURN(const std::vector<Slide> slides,
                   slide_window(operation.attributes(), {weights.begin() + kRowAxis, weights.end()},
                                input, is_transposed));
  Layer layer;
  layer.filter = filter_of(operation.planner(), operation.operand(kWeights), groups, is_transposed);
  layer.window = {slides.size() == 1 ? WindowAxis() : slides[0].window, slides.back().window};
  layer.is_transposed = is_transposed;
  const Shape& filter = layer.filter.shape;
  if (input[kChannelAxis] != groups * filter[kDepth] ||
      operation.output().shape != slid_shape(input[kBatchAxis], groups * filter[kOutput], slides)) {
    return operation.shape_mismatch();
  }
  ASSIGN_OR_RETURN(const Finish finish, read_bias(operation, kBias));
  emit_convolution(operation, layer, finish);
  return Status::ok();
}

Status plan_convolution(const Operation& operation) {
  const std::optional<Convolution>& lifted = operation.node().convolution;
  return lifted ? plan_lifted(operation, *lifted) : plan_from_operands(operation, false);
}

Status plan_transposed(const Operation& operation) { return plan_from_operands(operation, true); }

}  // namespace

OperatorTable convolution_operators() {
  constexpr unsigned kTraits = kTakesBounds | kNotForNpu;
  return {
      {kConvolutionOp, plan_convolution, 1, kAllOperands,
       "auto_pad dilations group kernel_shape pads strides", kTraits},
      {"ConvTranspose", plan_transposed, 2, kAllOperands,
       "auto_pad dilations group kernel_shape output_padding output_shape pads strides", kTraits},
  };
}

}  // namespace outcrop::gpu
