// Functions of two elements, with broadcasting.
#include <cmath>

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

Status plan_add(const Operation& operation) {
  if (!operation.is_tuned()) {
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
  const auto constant = operation.is_tuned() ? find_channel_constant(operation) : std::nullopt;
  if (!constant) {
    return plan_binary<multiply>(operation);
  }
  return plan_with_constant(operation, *constant,
                            [](ChannelFunction& function, size_t channel, double value) {
                              function.scale[channel] *= value;
                            });
}

// For floats ONNX allows only the remainder with the sign of x.
void remainder(Reals& x, const Reals& y) {
  x = x.binaryExpr(y, [](float left, float right) { return std::fmod(left, right); });
}

template <Status (*kPlanForReals)(const Operation&)>
Status plan_arithmetic(const Operation& operation) {
  return is_plain_integer(operation.output().encoding) ? plan_integer_arithmetic(operation)
                                                       : kPlanForReals(operation);
}

Status plan_remainder(const Operation& operation) {
  if (operation.attributes().integer("fmod", 0) == 0) {
    return Status::unsupported("it needs fmod = 1 for values that are no integers");
  }
  return plan_binary<remainder>(operation);
}

}  // namespace

OperatorTable binary_operators() {
  return {
      {"Add", 2, plan_arithmetic<plan_add>, Computes::kRealsOrIntegers},
      {"Div", 2, plan_arithmetic<plan_binary<divide>>, Computes::kRealsOrIntegers},
      {"Mod", 2, plan_arithmetic<plan_remainder>, Computes::kRealsOrIntegers},
      {"Mul", 2, plan_arithmetic<plan_multiply>, Computes::kRealsOrIntegers},
      {"PRelu", 2, plan_binary<parametric_relu>},
      {"Pow", 2, plan_binary<power>},
      {"Sub", 2, plan_arithmetic<plan_binary<subtract>>, Computes::kRealsOrIntegers},
  };
}

}  // namespace outcrop::emulator
