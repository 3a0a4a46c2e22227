// Functions of two elements, with broadcasting.
#include <algorithm>
#include <cmath>
#include <functional>

#include "emulator/operators.h"
#include "emulator/operators/elementwise.h"
#include "emulator/operators/integer_arithmetic.h"

namespace outcrop::emulator {
namespace {

// That of an operand which would be costly to reorder.
Layout common_layout(const Operation& operation) {
  const Tensor& first = operation.input(0);
  const bool is_first_whole = !first.is_constant && first.shape == operation.output().shape;
  return operation.operand(is_first_whole ? 0 : 1).layout;
}

// `kFirst` is the operand that becomes x.
template <void (*kFunction)(Reals&, const Reals&), size_t kFirst = 0>
Status plan_binary(const Operation& operation) {
  const Layout layout = common_layout(operation);
  ASSIGN_OR_RETURN(const Value x, operation.broadcast_operand(kFirst, layout));
  ASSIGN_OR_RETURN(const Value y, repeating_operand(operation, 1 - kFirst, x));
  plan_elementwise(operation, x, y, kFunction);
  return Status::ok();
}

void add(Reals& x, const Reals& y) { x += y; }
void subtract(Reals& x, const Reals& y) { x -= y; }
void multiply(Reals& x, const Reals& y) { x *= y; }
void divide(Reals& x, const Reals& y) { x /= y; }
void parametric_relu(Reals& x, const Reals& y) { x = (x < 0).select(x * y, x); }

void larger(Reals& x, const Reals& y) { x = x.max(y); }
void smaller(Reals& x, const Reals& y) { x = x.min(y); }

template <typename Relation>
void compare(Reals& x, const Reals& y) {
  std::transform(x.data(), x.data() + x.size(), y.data(), x.data(), Relation());
}

void power(Reals& x, const Reals& y) {
  if ((y == 2).all()) {
    x = x.square();  // Nearly always the case, and many times faster.
  } else {
    x = x.pow(y);
  }
}

// A constant operand that varies only along the other's innermost axis, such as its channels.
struct ChannelConstant {
  Value other;
  std::vector<double> values;
};

std::optional<ChannelConstant> as_channel_constant(const Operation& operation, size_t number) {
  const Shape& shape = operation.output().shape;
  const Tensor& tensor = operation.input(number);
  if (!tensor.is_constant || operation.input(1 - number).shape != shape) {
    return std::nullopt;
  }
  const Value other = operation.operand(1 - number);
  for (const Layout layout : {other.layout, Layout::kChannelsLast}) {
    if (period_of(tensor.shape, {other.buffer, shape, other.encoding, layout})) {
      return ChannelConstant{operation.planner().in_layout(other, layout), tensor.real_values()};
    }
  }
  return std::nullopt;
}

std::optional<ChannelConstant> find_channel_constant(const Operation& operation) {
  std::optional<ChannelConstant> second = as_channel_constant(operation, 1);
  return second ? second : as_channel_constant(operation, 0);
}

// Arithmetic with such a constant is one pass of the Transform kernel.
template <typename Fold>
Status plan_with_constant(const Operation& operation, const ChannelConstant& constant, Fold fold) {
  const size_t channels = constant.values.size();
  const Value& input = constant.other;
  ChannelFunction function = operation.bounding();
  function.bias.assign(channels, -input.encoding.zero_point);
  function.scale.assign(channels, input.encoding.scale);
  for (size_t channel = 0; channel < channels; ++channel) {
    fold(function, channel, constant.values[channel]);
  }
  operation.define(operation.planner().transform(input, function, operation.output().encoding));
  return Status::ok();
}

bool is_tuned_for_reals(const Operation& operation) {
  return operation.is_tuned() && !operation.holds_integers(operation.output().encoding);
}

Status plan_add(const Operation& operation) {
  if (!is_tuned_for_reals(operation)) {
    return plan_binary<add>(operation);
  }
  if (const auto constant = find_channel_constant(operation)) {
    return plan_with_constant(operation, *constant,
                              [](ChannelFunction& function, size_t /*channel*/, double value) {
                                function.activation.offsets.push_back(static_cast<float>(value));
                              });
  }
  if (operation.input(1).type() != operation.output().type()) {
    return plan_binary<add>(operation);
  }
  const Layout layout = common_layout(operation);
  ASSIGN_OR_RETURN(const Value x, operation.broadcast_operand(0, layout));
  ASSIGN_OR_RETURN(const Value y, operation.broadcast_operand(1, layout));
  ChannelFunction function = kernels::dequantizing(x.encoding);
  function.activation = operation.bounding().activation;
  operation.define(operation.planner().transform(x, function, operation.output().encoding, y));
  return Status::ok();
}

Status plan_multiply(const Operation& operation) {
  const auto constant =
      is_tuned_for_reals(operation) ? find_channel_constant(operation) : std::nullopt;
  if (!constant) {
    const bool is_gate_first = operation.input(0).count() < operation.input(1).count();
    return is_gate_first ? plan_binary<multiply, 1>(operation) : plan_binary<multiply>(operation);
  }
  return plan_with_constant(operation, *constant,
                            [](ChannelFunction& function, size_t channel, double value) {
                              function.scale[channel] *= value;
                            });
}

Status plan_parametric_relu(const Operation& operation) {
  const auto slopes =
      is_tuned_for_reals(operation) ? as_channel_constant(operation, 1) : std::nullopt;
  if (!slopes) {
    return plan_binary<parametric_relu>(operation);
  }
  return plan_with_constant(
      operation, *slopes, [](ChannelFunction& function, size_t /*channel*/, double value) {
        function.activation.negative_slopes.push_back(static_cast<float>(value));
      });
}

// With the sign of x, as in C.
void remainder(Reals& x, const Reals& y) {
  x = x.binaryExpr(y, [](float left, float right) { return std::fmod(left, right); });
}

// With the sign of y. ONNX has this for integers only, but the vendor's toolkit may store those as
// float16.
void modulo(Reals& x, const Reals& y) {
  x = x.binaryExpr(y, [](float left, float right) {
    const float rest = std::fmod(left, right);
    return rest != 0 && (rest < 0) != (right < 0) ? rest + right : rest;
  });
}

Status plan_remainder(const Operation& operation) {
  return operation.attributes().flag("fmod") ? plan_binary<remainder>(operation)
                                             : plan_binary<modulo>(operation);
}

// Joins any number of operands, from the first on.
template <void (*kFunction)(Reals&, const Reals&), bool kAverages = false>
Status plan_chain(const Operation& operation) {
  const size_t count = operation.node().inputs.size();
  ASSIGN_OR_RETURN(Value value, operation.broadcast_operand(0, operation.operand(0).layout));
  for (size_t number = 1; number < count; ++number) {
    if (!operation.has_input(number)) {
      return operation.shape_mismatch();
    }
    ASSIGN_OR_RETURN(const Value next, operation.broadcast_operand(number, value.layout));
    value = emit_elementwise(operation, value, next, kFunction, kRealValues);
  }
  ChannelFunction function = kernels::dequantizing(value.encoding);
  function.scale[0] /= static_cast<double>(kAverages ? count : 1);
  operation.define(operation.planner().transform(value, function, operation.output().encoding));
  return Status::ok();
}

template <Status (*kPlanForReals)(const Operation&)>
Status plan_arithmetic(const Operation& operation) {
  return has_integer_operands(operation) ? plan_integer_arithmetic(operation)
                                         : kPlanForReals(operation);
}

template <typename Relation>
constexpr auto kPlanComparison = plan_arithmetic<plan_binary<compare<Relation>>>;

}  // namespace

OperatorTable binary_operators() {
  constexpr Computes kNumbers = Computes::kRealsOrIntegers;
  constexpr Computes kIntegers = Computes::kIntegers;
  return {
      {"Add", 2, plan_arithmetic<plan_add>, kNumbers},
      {"And", 2, plan_integer_arithmetic, kIntegers},
      {"BitShift", 2, plan_integer_arithmetic, kIntegers, "direction"},
      {"BitwiseAnd", 2, plan_integer_arithmetic, kIntegers},
      {"BitwiseNot", 1, plan_integer_arithmetic, kIntegers},
      {"BitwiseOr", 2, plan_integer_arithmetic, kIntegers},
      {"BitwiseXor", 2, plan_integer_arithmetic, kIntegers},
      {"Div", 2, plan_arithmetic<plan_binary<divide>>, kNumbers},
      {"Equal", 2, kPlanComparison<std::equal_to<>>, kNumbers},
      {"Greater", 2, kPlanComparison<std::greater<>>, kNumbers},
      {"GreaterOrEqual", 2, kPlanComparison<std::greater_equal<>>, kNumbers},
      {"Less", 2, kPlanComparison<std::less<>>, kNumbers},
      {"LessOrEqual", 2, kPlanComparison<std::less_equal<>>, kNumbers},
      {"Max", 1, plan_arithmetic<plan_chain<larger>>, kNumbers},
      {"Mean", 1, plan_chain<add, true>},
      {"Min", 1, plan_arithmetic<plan_chain<smaller>>, kNumbers},
      {"Mod", 2, plan_arithmetic<plan_remainder>, kNumbers, "fmod"},
      {"Mul", 2, plan_arithmetic<plan_multiply>, kNumbers},
      {"Or", 2, plan_integer_arithmetic, kIntegers},
      {"PRelu", 2, plan_parametric_relu},
      {"Pow", 2, plan_arithmetic<plan_binary<power>>, kNumbers},
      {"Sub", 2, plan_arithmetic<plan_binary<subtract>>, kNumbers},
      {"Sum", 1, plan_chain<add>},
      {"Xor", 2, plan_integer_arithmetic, kIntegers},
  };
}

}  // namespace outcrop::emulator
