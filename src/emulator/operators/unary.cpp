// Functions of one element.
#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "emulator/operators.h"
#include "emulator/operators/channel_function.h"
#include "emulator/operators/elementwise.h"

namespace outcrop::emulator {
namespace {

using kernels::Curve;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr float kHalf = 0.5F;

Status plan_function(const Operation& operation, std::function<void(Reals&)> function) {
  RETURN_IF_ERROR(operation.expect_shape(operation.input(0).shape));
  plan_elementwise(operation, operation.operand(0), std::nullopt,
                   [function = std::move(function)](Reals& x, const Reals& /*y*/) { function(x); });
  return Status::ok();
}

// For what is rare in networks, or has no vector form.
Status plan_each(const Operation& operation, std::function<float(float)> function) {
  return plan_function(operation, [function = std::move(function)](Reals& x) {
    std::transform(x.data(), x.data() + x.size(), x.data(), std::cref(function));
  });
}

// For what a kernel has a quicker form of.
template <Curve kCurve, void (*kPlainForm)(Reals&)>
Status plan_kernel_curve(const Operation& operation) {
  if (!operation.is_tuned()) {
    return plan_function(operation, kPlainForm);
  }
  return plan_function(operation, [apply = operation.planner().cpu().kernels->apply_curve](
                                      Reals& x) { apply(kCurve, x.data(), x.size()); });
}

// For what the Transform kernel does in one pass.
Status plan_activation(const Operation& operation, const Activation& activation) {
  RETURN_IF_ERROR(operation.expect_shape(operation.input(0).shape));
  const Value input = operation.as_reals(operation.operand(0));
  ChannelFunction function = kernels::dequantizing(input.encoding);
  function.activation = activation;
  operation.define(operation.planner().transform(input, function, operation.real_encoding()));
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

Status plan_clip_by_operands(const Operation& operation) {
  RETURN_IF_ERROR(operation.expect_shape(operation.input(0).shape));
  const ElementwiseFunction limits[] = {[](Reals& x, const Reals& low) { x = x.max(low); },
                                        [](Reals& x, const Reals& high) { x = x.min(high); }};
  Value value = operation.as_reals(operation.operand(0));
  for (const size_t number : {1, 2}) {
    if (operation.has_input(number)) {
      ASSIGN_OR_RETURN(const Value limit, operation.broadcast_operand(number, value.layout));
      value = emit_elementwise(operation, value, limit, limits[number - 1], kRealValues);
    }
  }
  operation.define(value);
  return Status::ok();
}

Status plan_clip(const Operation& operation) {
  if (!operation.are_constant({1, 2})) {
    return plan_clip_by_operands(operation);
  }
  const Attributes& attributes = operation.attributes();
  if (operation.node().inputs.size() == 1 && attributes.origin() != Attributes::Origin::kOnnx &&
      !attributes.has("min") && !attributes.has("max")) {
    return Status::unsupported("the file does not hold its limits");
  }
  ASSIGN_OR_RETURN(const double low,
                   operation.constant_real(1, attributes.real("min", -kInfinity)));
  ASSIGN_OR_RETURN(const double high,
                   operation.constant_real(2, attributes.real("max", kInfinity)));
  Activation activation;
  activation.bounds = {static_cast<float>(low), static_cast<float>(high)};
  return plan_activation(operation, activation);
}

Status plan_thresholded_relu(const Operation& operation) {
  return plan_each(operation, [alpha = real_attribute(operation, "alpha", 1)](float x) {
    return x > alpha ? x : 0;
  });
}

Status plan_shrink(const Operation& operation) {
  const float bias = real_attribute(operation, "bias", 0);
  const float limit = real_attribute(operation, "lambd", kHalf);
  return plan_each(operation,
                   [=](float x) { return std::abs(x) > limit ? x - (x > 0 ? bias : -bias) : 0; });
}

Status plan_is_infinite(const Operation& operation) {
  const bool positive = operation.attributes().flag("detect_positive", true);
  const bool negative = operation.attributes().flag("detect_negative", true);
  return plan_each(operation,
                   [=](float x) { return std::isinf(x) && (x > 0 ? positive : negative); });
}

float is_nan(float x) { return std::isnan(x) ? 1 : 0; }
float is_zero(float x) { return x == 0 ? 1 : 0; }
float sign(float x) { return x == 0 || std::isnan(x) ? x : std::copysign(1.0F, x); }
void absolute(Reals& x) { x = x.abs(); }
void negate(Reals& x) { x = -x; }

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
  return plan_by_channel(operation, function);
}

// ---- Curves

template <typename Array>
auto softplus_of(const Array& x) {
  return x.max(0) + (-x.abs()).exp().log1p();
}

// outer * (x for positive x, and else alpha * (exp(x * inner) - 1))
Status plan_exponential_unit(const Operation& operation, float alpha, float inner, float outer) {
  return plan_function(
      operation, [=](Reals& x) { x = outer * (x.max(0) + alpha * (x.min(0) * inner).expm1()); });
}

Status plan_elu(const Operation& operation) {
  return plan_exponential_unit(operation, real_attribute(operation, "alpha", 1), 1, 1);
}

Status plan_celu(const Operation& operation) {
  const float alpha = real_attribute(operation, "alpha", 1);
  return plan_exponential_unit(operation, alpha, 1 / alpha, 1);
}

Status plan_selu(const Operation& operation) {
  constexpr double kDefaultAlpha = 1.67326319217681884765625;
  constexpr double kDefaultGamma = 1.05070102214813232421875;
  return plan_exponential_unit(operation, real_attribute(operation, "alpha", kDefaultAlpha), 1,
                               real_attribute(operation, "gamma", kDefaultGamma));
}

void gelu(Reals& x) {
  constexpr auto kInverseRoot2 = static_cast<float>(M_SQRT1_2);
  for (float& value : x) {
    value *= kHalf * std::erfc(-value * kInverseRoot2);
  }
}

Status plan_gelu(const Operation& operation) {
  constexpr auto kSlope = static_cast<float>(M_2_SQRTPI * M_SQRT1_2);
  constexpr float kCubic = 0.044715F;
  ASSIGN_OR_RETURN(const bool uses_tanh, operation.choice<bool>("approximate", {"none", "tanh"}));
  if (!uses_tanh) {
    return plan_kernel_curve<Curve::kGelu, gelu>(operation);
  }
  return plan_function(operation,
                       [=](Reals& x) { x /= 1 + (-2 * kSlope * (x + kCubic * x.cube())).exp(); });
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
void reciprocal(Reals& x) { x = 1 / x; }
void softsign(Reals& x) { x /= 1 + x.abs(); }
void sigmoid(Reals& x) { x = x.logistic(); }
void softplus(Reals& x) { x = softplus_of(x); }
void sqrt(Reals& x) { x = x.sqrt(); }
void swish(Reals& x) { x *= x.logistic(); }
void tanh(Reals& x) { x = x.tanh(); }

template <void (*kFunction)(Reals&)>
Status plan_curve(const Operation& operation) {
  return plan_function(operation, kFunction);
}

template <float (*kFunction)(float)>
Status plan_scalar(const Operation& operation) {
  return plan_each(operation, kFunction);
}

}  // namespace

OperatorTable unary_operators() {
  constexpr Computes kReals = Computes::kReals;
  constexpr Computes kNumbers = Computes::kRealsOrIntegers;
  return {
      {kChannelFunctionOp, 1, plan_channel_function},
      {"Abs", 1, plan_curve<absolute>, kNumbers},
      {"Acos", 1, plan_scalar<acosf>},
      {"Acosh", 1, plan_scalar<acoshf>},
      {"Asin", 1, plan_scalar<asinf>},
      {"Asinh", 1, plan_scalar<asinhf>},
      {"Atan", 1, plan_scalar<atanf>},
      {"Atanh", 1, plan_scalar<atanhf>},
      {"Ceil", 1, plan_scalar<ceilf>},
      {"Celu", 1, plan_celu, kReals, "alpha"},
      {"Clip", 1, plan_clip, kNumbers},
      {"Cos", 1, plan_scalar<cosf>},
      {"Cosh", 1, plan_scalar<coshf>},
      {"Elu", 1, plan_elu, kReals, "alpha"},
      {"Erf", 1, plan_kernel_curve<Curve::kErf, erf>},
      {"Exp", 1, plan_kernel_curve<Curve::kExp, exp>},
      {"Floor", 1, plan_scalar<floorf>},
      {"Gelu", 1, plan_gelu, kReals, "approximate"},
      {"HardSigmoid", 1, plan_hard_sigmoid, kReals, "alpha beta"},
      {"HardSwish", 1, plan_curve<hard_swish>},
      {"IsInf", 1, plan_is_infinite, kReals, "detect_negative detect_positive"},
      {"IsNaN", 1, plan_scalar<is_nan>},
      {"LeakyRelu", 1, plan_leaky_relu, kReals, "alpha"},
      {"Log", 1, plan_scalar<logf>},
      {"Mish", 1, plan_curve<mish>},
      {"Neg", 1, plan_curve<negate>, kNumbers},
      {"Not", 1, plan_scalar<is_zero>, Computes::kIntegers},
      {"Reciprocal", 1, plan_curve<reciprocal>},
      {"Relu", 1, plan_relu, kNumbers},
      {"Round", 1, plan_scalar<nearbyintf>},
      {"Selu", 1, plan_selu, kReals, "alpha gamma"},
      {"Shrink", 1, plan_shrink, kNumbers, "bias lambd"},
      {"Sigmoid", 1, plan_kernel_curve<Curve::kSigmoid, sigmoid>},
      {"Sign", 1, plan_scalar<sign>, kNumbers},
      {"Sin", 1, plan_scalar<sinf>},
      {"Sinh", 1, plan_scalar<sinhf>},
      {"Softplus", 1, plan_curve<softplus>},
      {"Softsign", 1, plan_curve<softsign>},
      {"Sqrt", 1, plan_curve<sqrt>},
      {"Tan", 1, plan_scalar<tanf>},
      {"Tanh", 1, plan_curve<tanh>},
      {"ThresholdedRelu", 1, plan_thresholded_relu, kReals, "alpha"},
      {"exGelu", 1, plan_gelu, kReals, "", kNotForNpu},
      {"exHardSwish", 1, plan_curve<hard_swish>},
      {"exMish", 1, plan_curve<mish>},
      {"exSwish", 1, plan_kernel_curve<Curve::kSwish, swish>},
  };
}

}  // namespace outcrop::emulator
