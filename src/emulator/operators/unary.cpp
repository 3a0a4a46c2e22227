// Functions of one element.
#include <cmath>
#include <limits>

#include "emulator/operators.h"
#include "emulator/operators/elementwise.h"

namespace outcrop::emulator {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

template <typename Function>
Status plan_function(const Operation& operation, Function function) {
  RETURN_IF_ERROR(operation.expect_shape(operation.input(0).shape));
  plan_elementwise(operation, operation.operand(0), std::nullopt,
                   [function](Reals& x, const Reals& /*y*/) { function(x); });
  return Status::ok();
}

// For what the Transform kernel does in one pass.
Status plan_activation(const Operation& operation, const Activation& activation) {
  RETURN_IF_ERROR(operation.expect_shape(operation.input(0).shape));
  const Value input = operation.operand(0);
  ChannelFunction function = kernels::dequantizing(input.encoding);
  function.activation = activation;
  operation.define(operation.planner().transform(input, function, operation.output().encoding));
  return Status::ok();
}

float real_attribute(const Operation& operation, std::string_view name, double fallback) {
  return static_cast<float>(operation.attributes().real(name, fallback));
}

// ---- Straight pieces

Status plan_relu(const Operation& operation) {
  Activation activation;
  activation.bounds.low = 0;
  return plan_activation(operation, activation);
}

Status plan_leaky_relu(const Operation& operation) {
  constexpr double kDefaultAlpha = 0.01;
  Activation activation;
  activation.negative_slopes = {real_attribute(operation, "alpha", kDefaultAlpha)};
  return plan_activation(operation, activation);
}

Status plan_clip(const Operation& operation) {
  const Attributes& attributes = operation.attributes();
  ASSIGN_OR_RETURN(const double low,
                   operation.constant_real(1, attributes.real("min", -kInfinity)));
  ASSIGN_OR_RETURN(const double high,
                   operation.constant_real(2, attributes.real("max", kInfinity)));
  Activation activation;
  activation.bounds = {static_cast<float>(low), static_cast<float>(high)};
  return plan_activation(operation, activation);
}

Status plan_conversion(const Operation& operation) {
  RETURN_IF_ERROR(operation.expect_shape(operation.input(0).shape));
  operation.define(operation.operand(0));
  return Status::ok();
}

// The result's type is in the graph. The conversion itself would round, where ONNX cuts off.
Status plan_cast(const Operation& operation) {
  if (is_plain_integer(operation.output().encoding) &&
      !is_plain_integer(operation.input(0).encoding)) {
    return plan_function(operation, [](Reals& x) { x = (x < 0).select(x.ceil(), x.floor()); });
  }
  return plan_conversion(operation);
}

// ---- What the reader lifted: batch normalisation, and the NPU's tables

Status plan_channel_function(const Operation& operation) {
  const ChannelFunction& function = operation.node().function;
  const Encoding stored = operation.input(0).encoding;
  if (function.scale.empty()) {
    return Status::unsupported("the operator is unknown");  // The file itself used our name.
  }
  if (function.scale.size() == 1 && (stored.type == DataType::kInt8 || !operation.is_tuned())) {
    return plan_function(operation, [function, stored](Reals& x) {
      for (float& value : x) {
        const float steps = is_float(stored.type) ? value : std::rint(value / stored.scale);
        value = static_cast<float>(function.apply(double{steps} + stored.zero_point, 0));
      }
    });
  }
  const Shape& shape = operation.input(0).shape;
  RETURN_IF_ERROR(operation.expect_shape(shape));
  Planner& planner = operation.planner();
  Value input = operation.operand(0);
  if (function.scale.size() > 1 && !is_image(shape)) {
    input.shape = {shape[kBatchAxis], shape[kChannelAxis], product(shape, kRowAxis, shape.size()),
                   1};
    input.layout = Layout::kRowMajor;
  }
  Value result = planner.transform(planner.in_layout(input, Layout::kChannelsLast), function,
                                   operation.output().encoding);
  if (!is_image(shape)) {
    result = planner.in_layout(result, Layout::kRowMajor);
    result.shape = shape;
  }
  operation.define(result);
  return Status::ok();
}

// ---- Curves

constexpr float kHalf = 0.5F;

template <typename Array>
auto softplus_of(const Array& x) {
  return x.max(0) + (-x.abs()).exp().log1p();
}

Status plan_elu(const Operation& operation) {
  return plan_function(operation, [alpha = real_attribute(operation, "alpha", 1)](Reals& x) {
    x = x.max(0) + alpha * x.min(0).expm1();
  });
}

Status plan_hard_sigmoid(const Operation& operation) {
  constexpr double kDefaultAlpha = 0.2;
  const float alpha = real_attribute(operation, "alpha", kDefaultAlpha);
  const float beta = real_attribute(operation, "beta", kHalf);
  return plan_function(operation, [=](Reals& x) { x = (alpha * x + beta).max(0).min(1); });
}

void erf(Reals& x) {
  for (float& value : x) {
    value = std::erf(value);
  }
}

void hard_swish(Reals& x) {
  constexpr float kWidth = 6;
  x *= (x / kWidth + kHalf).max(0).min(1);
}

void exp(Reals& x) { x = x.exp(); }
void mish(Reals& x) { x *= softplus_of(x).tanh(); }
void sigmoid(Reals& x) { x = x.logistic(); }
void softplus(Reals& x) { x = softplus_of(x); }
void sqrt(Reals& x) { x = x.sqrt(); }
void swish(Reals& x) { x *= x.logistic(); }
void tanh(Reals& x) { x = x.tanh(); }

template <void (*kFunction)(Reals&)>
Status plan_curve(const Operation& operation) {
  return plan_function(operation, kFunction);
}

}  // namespace

OperatorTable unary_operators() {
  return {
      {kChannelFunctionOp, 1, plan_channel_function},
      {"Cast", 1, plan_cast, Computes::kAnyType},
      {"Clip", 1, plan_clip},
      {"Elu", 1, plan_elu},
      {"Erf", 1, plan_curve<erf>},
      {"Exp", 1, plan_curve<exp>},
      {"HardSigmoid", 1, plan_hard_sigmoid},
      {"HardSwish", 1, plan_curve<hard_swish>},
      {"LeakyRelu", 1, plan_leaky_relu},
      {"Relu", 1, plan_relu},
      {"Sigmoid", 1, plan_curve<sigmoid>},
      {"Softplus", 1, plan_curve<softplus>},
      {"Sqrt", 1, plan_curve<sqrt>},
      {"Tanh", 1, plan_curve<tanh>},
      {"exDataConvert", 1, plan_conversion},
      {"exHardSwish", 1, plan_curve<hard_swish>},
      {"exMish", 1, plan_curve<mish>},
      {"exSwish", 1, plan_curve<swish>},
  };
}

}  // namespace outcrop::emulator
