// Operators that scale each element by something that they sum along axes: softmax and the norms.
#include <algorithm>
#include <cmath>

#include "emulator/operators.h"
#include "emulator/operators/along_axis.h"
#include "emulator/operators/channel_function.h"
#include "emulator/operators/elementwise.h"
#include "emulator/operators/grouping.h"

namespace outcrop::emulator {
namespace {

constexpr double kDefaultEpsilon = 1e-5;

// The first operand under `shape`, with `function` applied in place to its lines along `axes`.
Result<Value> emit_in_lines(const Operation& operation, const Shape& shape,
                            const std::vector<int64_t>& axes, Encoding encoding,
                            LineFunction function, std::vector<Value> touched = {}) {
  RETURN_IF_ERROR(operation.expect_shape(operation.input(0).shape));
  ASSIGN_OR_RETURN(const Grouping grouping, Grouping::create(shape, axes));
  Planner& planner = operation.planner();
  const Value input = planner.reshaped(operation.operand(0), shape);
  const Value lines = grouping.group(operation, input);
  touched.insert(touched.begin(), lines);
  for_lines(planner, touched, grouping.line_size(), std::move(function));
  const Value result =
      grouping.ungroup(planner, planner.in_encoding(lines, encoding), input.layout);
  return planner.reshaped(result, operation.output().shape);
}

Status plan_in_lines(const Operation& operation, const std::vector<int64_t>& axes,
                     LineFunction function) {
  ASSIGN_OR_RETURN(const Value result,
                   emit_in_lines(operation, operation.input(0).shape, axes,
                                 operation.real_encoding(), std::move(function)));
  operation.define(result);
  return Status::ok();
}

// ---- Softmax and its kin

void log_softmax(const kernels::Kernels& /*kernels*/, const Lines& lines) {
  subtract_largest(lines);
  for (int64_t number = 0; number < lines.count; ++number) {
    lines.reals(number) -= std::log(lines.reals(number).exp().sum());
  }
}

void hardmax(const kernels::Kernels& /*kernels*/, const Lines& lines) {
  for (int64_t number = 0; number < lines.count; ++number) {
    float* largest = std::max_element(lines.line(number), lines.line(number + 1));
    lines.reals(number).setZero();
    *largest = 1;
  }
}

// Before ONNX opset 13, all axes from `axis` on went together. The ONNX reader says which is meant.
// The vendor says it for Softmax alone, by two names.
template <void (*kFunction)(const kernels::Kernels&, const Lines&)>
Status plan_softmax(const Operation& operation) {
  const Shape& shape = operation.input(0).shape;
  const std::string& op = operation.node().op;
  const Attributes& attributes = operation.attributes();
  ASSIGN_OR_RETURN(const size_t axis, operation.axis(op == "Softmax" ? 0 : -1));
  if (op != "Softmax" && op != "exSoftmax13" && !attributes.has("flatten") &&
      product(shape, axis + 1, shape.size()) > 1) {
    return Status::unsupported("its meaning on axis {} depends on the opset, which is unknown",
                               axis);
  }
  const bool is_flattened = attributes.flag("flatten", op == "Softmax");
  return plan_in_lines(
      operation, axis_range(axis, is_flattened ? shape.size() : axis + 1),
      [kernels = operation.planner().cpu().kernels](const Frame& /*frame*/, const Lines& lines) {
        kFunction(*kernels, lines);
      });
}

// ---- Norms

// x = (x - mean) / sqrt(mean square + epsilon), or one of its simpler kin.
struct Norm {
  enum Kind { kStandard, kRootMeanSquare, kLength };
  struct Statistics {
    float mean;
    float deviation;
  };

  Kind kind;
  float epsilon;

  Statistics apply(Reals line) const {
    const float mean = kind == kStandard ? line.mean() : 0;
    line -= mean;
    const float count = kind == kLength ? 1 : static_cast<float>(line.size());
    const float deviation = std::sqrt(line.square().sum() / count + epsilon);
    line /= deviation;
    return {mean, deviation};
  }
  void operator()(const Frame& /*frame*/, const Lines& lines) const {
    for (int64_t number = 0; number < lines.count; ++number) {
      apply(lines.reals(number));
    }
  }
};

Norm read_norm(const Operation& operation, Norm::Kind kind) {
  return {kind, static_cast<float>(operation.attributes().real("epsilon", kDefaultEpsilon))};
}

// An operand with one value for each channel, or for each group of them, repeated over `like`.
Result<Value> channel_operand(const Operation& operation, size_t number, const Value& like) {
  Planner& planner = operation.planner();
  const Value values = operation.real_operand(number, Layout::kRowMajor);
  const int64_t channels = like.shape.size() > kChannelAxis ? like.shape[kChannelAxis] : 0;
  if (channels == 0 || channels % values.count() != 0) {
    return operation.shape_mismatch();
  }
  const Value each = planner.gather({values.count(), channels / values.count()}, values,
                                    {0, {1, 0}}, values.layout);
  View view = {0, Strides(like.shape.size(), 0)};
  view.strides[kChannelAxis] = 1;
  return planner.gather(like.shape, each, view, like.layout);
}

// Applies the gain and the bias that the node may have as its next operands.
Status finish_norm(const Operation& operation, Value value, bool is_by_channel) {
  enum Operand : size_t { kGain = 1, kBias };
  const ElementwiseFunction steps[] = {[](Reals& x, const Reals& gain) { x *= gain; },
                                       [](Reals& x, const Reals& bias) { x += bias; }};
  for (const size_t number : {kGain, kBias}) {
    if (operation.has_input(number)) {
      ASSIGN_OR_RETURN(const Value other, is_by_channel
                                              ? channel_operand(operation, number, value)
                                              : repeating_operand(operation, number, value));
      value = emit_elementwise(operation, value, other, steps[number - kGain], kRealValues);
    }
  }
  operation.define(value);
  return Status::ok();
}

// The results behind the first are the means and the inverse deviations.
template <Norm::Kind kKind>
Status plan_layer_norm(const Operation& operation) {
  Planner& planner = operation.planner();
  const Shape& shape = operation.input(0).shape;
  ASSIGN_OR_RETURN(const size_t axis, operation.axis(-1));
  const Shape leading(shape.begin(), shape.begin() + static_cast<ptrdiff_t>(axis));
  const Value means = planner.temporary(leading, kRealValues, Layout::kRowMajor);
  const Value inverses = planner.temporary(leading, kRealValues, Layout::kRowMajor);
  const auto normalize = [=, norm = read_norm(operation, kKind)](const Frame& frame,
                                                                 const Lines& lines) {
    for (int64_t number = 0; number < lines.count; ++number) {
      const Norm::Statistics found = norm.apply(lines.reals(number));
      frame.at<float>(means.buffer)[lines.first + number] = found.mean;
      frame.at<float>(inverses.buffer)[lines.first + number] = 1 / found.deviation;
    }
  };
  ASSIGN_OR_RETURN(const Value value,
                   emit_in_lines(operation, shape, axis_range(axis, shape.size()), kRealValues,
                                 normalize, {means, inverses}));
  RETURN_IF_ERROR(operation.define_if_wanted(means, 1));
  RETURN_IF_ERROR(operation.define_if_wanted(inverses, 2));
  return finish_norm(operation, value, false);
}

// An InstanceNormalization has a group for each channel.
Status plan_group_norm(const Operation& operation) {
  const Shape& shape = operation.input(0).shape;
  const int64_t channels = shape.size() > kChannelAxis ? shape[kChannelAxis] : 0;
  const int64_t groups = operation.attributes().integer("num_groups", channels);
  if (channels == 0 || groups < 1 || channels % groups != 0) {
    return operation.shape_mismatch();
  }
  const int64_t lines = shape[kBatchAxis] * groups;
  ASSIGN_OR_RETURN(const Value value,
                   emit_in_lines(operation, {lines, element_count(shape) / lines}, {1}, kRealValues,
                                 read_norm(operation, Norm::kStandard)));
  return finish_norm(operation, value, true);
}

Status plan_vendor_norm(const Operation& operation) {
  const Attributes& attributes = operation.attributes();
  const std::string mode = attributes.text("mode");
  const bool is_layer = mode == "layer";
  if ((!is_layer && (mode != "l2" || operation.has_input(1))) || !attributes.has("axes")) {
    return Status::unsupported("the mode '{}' is not implemented in this form", mode);
  }
  const Norm norm = {is_layer ? Norm::kStandard : Norm::kLength,
                     static_cast<float>(attributes.real("eps", 0))};
  ASSIGN_OR_RETURN(const Value value,
                   emit_in_lines(operation, operation.input(0).shape, attributes.integers("axes"),
                                 kRealValues, norm));
  return finish_norm(operation, value, false);
}

Status plan_mean_variance_norm(const Operation& operation) {
  constexpr float kEpsilon = 1e-18F;  // ONNX adds its root to the deviation.
  return plan_in_lines(operation,
                       operation.attributes().integers("axes", {kBatchAxis, kRowAxis, kColumnAxis}),
                       Norm{Norm::kStandard, kEpsilon});
}

Status plan_lp_norm(const Operation& operation) {
  const int64_t power = operation.attributes().integer("p", 2);
  if (power != 1 && power != 2) {
    return Status::unsupported("p = {} is not implemented", power);
  }
  const auto normalize = [=](const Frame& /*frame*/, const Lines& lines) {
    for (int64_t number = 0; number < lines.count; ++number) {
      Reals line = lines.reals(number);
      const float length = power == 1 ? line.abs().sum() : std::sqrt(line.square().sum());
      line /= length == 0 ? 1 : length;
    }
  };
  return plan_in_lines(operation, {operation.attributes().integer("axis", -1)}, normalize);
}

// Divides by a power of the squares in the channels around.
Status plan_local_response_norm(const Operation& operation) {
  constexpr double kDefaultAlpha = 1e-4;
  constexpr double kDefaultBeta = 0.75;
  const Attributes& attributes = operation.attributes();
  const Value input = operation.real_operand(0, operation.operand(0).layout);
  const int64_t size = attributes.integer("size", 0);
  if (size < 1 || input.shape.size() <= kChannelAxis || input.shape != operation.output().shape) {
    return operation.shape_mismatch();
  }
  const double gain = attributes.real("alpha", kDefaultAlpha) / static_cast<double>(size);
  const double power = attributes.real("beta", kDefaultBeta);
  const double bias = attributes.real("bias", 1);
  const AxisSplit split = AxisSplit::of(input, kChannelAxis);
  const Value result = operation.real_result(input.layout);
  operation.planner().emit({input, result}, [=](const Frame& frame) {
    frame.threads.run(split.line_count(), [&](int64_t line, int /*thread*/) {
      const float* from = frame.at<float>(input.buffer) + split.start_of(line);
      float* to = frame.at<float>(result.buffer) + split.start_of(line);
      for (int64_t channel = 0; channel < split.size; ++channel) {
        const int64_t last = std::min(channel + size / 2, split.size - 1);
        double squares = 0;
        for (int64_t near = std::max<int64_t>(channel - (size - 1) / 2, 0); near <= last; ++near) {
          squares += from[near * split.inner] * from[near * split.inner];
        }
        to[channel * split.inner] = static_cast<float>(from[channel * split.inner] /
                                                       std::pow(bias + gain * squares, power));
      }
    });
  });
  operation.define(result);
  return Status::ok();
}

// For ONNX files. The reader of .rknn files makes a ChannelFunction of such a node.
Status plan_batch_norm(const Operation& operation) {
  enum Operand : size_t { kGain = 1, kBias, kMean, kVariance };
  const Shape& shape = operation.input(0).shape;
  if (operation.attributes().flag("training_mode") ||
      !operation.attributes().flag("spatial", true)) {
    return Status::unsupported("training, and statistics for each pixel, are not implemented");
  }
  std::vector<double> constants[kVariance + 1];
  for (const size_t number : {kGain, kBias, kMean, kVariance}) {
    if (shape.size() <= kChannelAxis || operation.input(number).count() != shape[kChannelAxis]) {
      return operation.shape_mismatch();
    }
    constants[number] = operation.input(number).real_values();
  }
  const float epsilon = read_norm(operation, Norm::kStandard).epsilon;
  if (!operation.are_constant({kGain, kBias, kMean, kVariance})) {
    RETURN_IF_ERROR(operation.expect_shape(shape));
    Value value = operation.operand(0);
    ASSIGN_OR_RETURN(const Value means, channel_operand(operation, kMean, value));
    ASSIGN_OR_RETURN(const Value variances, channel_operand(operation, kVariance, value));
    value = emit_elementwise(
        operation, value, means, [](Reals& x, const Reals& y) { x -= y; }, kRealValues);
    const auto divide = [=](Reals& x, const Reals& y) { x /= (y + epsilon).sqrt(); };
    return finish_norm(operation,
                       emit_elementwise(operation, value, variances, divide, kRealValues), true);
  }
  const Encoding stored = operation.input(0).encoding;
  ChannelFunction function;
  for (int64_t channel = 0; channel < shape[kChannelAxis]; ++channel) {
    const double gain =
        constants[kGain][channel] / std::sqrt(constants[kVariance][channel] + epsilon);
    function.bias.push_back(-stored.zero_point - constants[kMean][channel] / stored.scale);
    function.scale.push_back(gain * stored.scale);
    function.activation.offsets.push_back(static_cast<float>(constants[kBias][channel]));
  }
  return plan_by_channel(operation, function);
}

}  // namespace

OperatorTable normalization_operators() {
  constexpr Computes kReals = Computes::kReals;
  return {
      {"BatchNormalization", 5, plan_batch_norm, kReals, "epsilon spatial training_mode",
       kNotForNpu},
      {"GroupNormalization", 3, plan_group_norm, kReals, "epsilon num_groups", kNotForNpu},
      {"Hardmax", 1, plan_softmax<hardmax>, kReals, "axis flatten"},
      {"InstanceNormalization", 3, plan_group_norm, kReals, "epsilon", kNotForNpu},
      {"LRN", 1, plan_local_response_norm, kReals, "alpha beta bias size", kNotForNpu},
      {"LayerNormalization", 2, plan_layer_norm<Norm::kStandard>, kReals, "axis epsilon",
       kNotForNpu},
      {"LogSoftmax", 1, plan_softmax<log_softmax>, kReals, "axis flatten"},
      {"LpNormalization", 1, plan_lp_norm, kReals, "axis p"},
      {"MeanVarianceNormalization", 1, plan_mean_variance_norm, kReals, "axes"},
      {"RMSNormalization", 2, plan_layer_norm<Norm::kRootMeanSquare>, kReals, "axis epsilon",
       kNotForNpu},
      {"Softmax", 1, plan_softmax<apply_softmax>, kReals, "axis flatten"},
      {"exNorm", 1, plan_vendor_norm, kReals, "axes eps mode"},
      {"exSoftmax13", 1, plan_softmax<apply_softmax>, kReals, "axis"},
  };
}

}  // namespace outcrop::emulator
