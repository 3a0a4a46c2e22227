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

template <void (*kFunction)(Reals&, const Reals&)>
Status plan_binary(const Operation& operation) {
  const Layout layout = common_layout(operation);
  ASSIGN_OR_RETURN(const Value x, operation.broadcast_operand(0, layout));
  ASSIGN_OR_RETURN(const Value y, operation.broadcast_operand(1, layout));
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

// A constant operand with one real value for each channel, or one for all.
struct ChannelConstant {
  size_t other_operand;
  std::vector<double> values;
};

std::optional<ChannelConstant> find_channel_constant(const Operation& operation) {
  const Shape& shape = operation.output().shape;
  for (const size_t number : {1, 0}) {
    const Tensor& tensor = operation.input(number);
    const bool is_per_channel =
        is_image(shape) && is_broadcastable(tensor.shape, {1, shape[kChannelAxis], 1, 1});
    if (tensor.is_constant && (tensor.count() == 1 || is_per_channel) &&
        operation.input(1 - number).shape == shape) {
      return ChannelConstant{1 - number, tensor.real_values()};
    }
  }
  return std::nullopt;
}

// Adding or multiplying by such a constant is one pass of the Transform kernel.
template <typename Fold>
Status plan_with_constant(const Operation& operation, const ChannelConstant& constant, Fold fold) {
  const size_t channels = constant.values.size();
  const Value input = channels == 1
                          ? operation.operand(constant.other_operand)
                          : operation.operand(constant.other_operand, Layout::kChannelsLast);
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
    return plan_binary<multiply>(operation);
  }
  return plan_with_constant(operation, *constant,
                            [](ChannelFunction& function, size_t channel, double value) {
                              function.scale[channel] *= value;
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
      {"PRelu", 2, plan_binary<parametric_relu>},
      {"Pow", 2, plan_arithmetic<plan_binary<power>>, kNumbers},
      {"Sub", 2, plan_arithmetic<plan_binary<subtract>>, kNumbers},
      {"Sum", 1, plan_chain<add>},
      {"Xor", 2, plan_integer_arithmetic, kIntegers},
  };
}

}  // namespace outcrop::emulator
