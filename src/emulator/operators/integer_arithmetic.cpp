#include "emulator/operators/integer_arithmetic.h"

#include <optional>

namespace outcrop::emulator {
namespace {

constexpr Encoding kIntegers = {DataType::kInt64};

// Empty where there is no result.
using IntegerFunction = std::optional<int64_t> (*)(int64_t, int64_t);

std::optional<int64_t> add(int64_t x, int64_t y) {
  return __builtin_add_overflow(x, y, &x) ? std::nullopt : std::optional(x);
}

std::optional<int64_t> subtract(int64_t x, int64_t y) {
  return __builtin_sub_overflow(x, y, &x) ? std::nullopt : std::optional(x);
}

std::optional<int64_t> multiply(int64_t x, int64_t y) {
  return __builtin_mul_overflow(x, y, &x) ? std::nullopt : std::optional(x);
}

std::optional<int64_t> divide(int64_t x, int64_t y) {
  if (y == 0) {
    return std::nullopt;
  }
  return y == -1 ? subtract(0, x) : x / y;
}

// With the sign of x, as in C.
std::optional<int64_t> remainder(int64_t x, int64_t y) {
  if (y == 0) {
    return std::nullopt;
  }
  return y == -1 ? 0 : x % y;
}

// With the sign of y, as in Python.
std::optional<int64_t> modulo(int64_t x, int64_t y) {
  const std::optional<int64_t> rest = remainder(x, y);
  return rest && *rest != 0 && (*rest < 0) != (y < 0) ? *rest + y : rest;
}

IntegerFunction function_of(const Node& node) {
  const std::pair<std::string_view, IntegerFunction> functions[] = {
      {"Add", add},
      {"Sub", subtract},
      {"Mul", multiply},
      {"Div", divide},
      {"Mod", node.attributes.integer("fmod", 0) != 0 ? remainder : modulo},
  };
  for (const auto& [name, function] : functions) {
    if (name == node.source_op) {
      return function;
    }
  }
  return nullptr;
}

}  // namespace

Status plan_integer_arithmetic(const Operation& operation) {
  const IntegerFunction function = function_of(operation.node());
  if (function == nullptr || !is_plain_integer(operation.input(0).encoding) ||
      !is_plain_integer(operation.input(1).encoding)) {
    return Status::unsupported("it is not implemented for {} and {}",
                               name_of(operation.input(0).type()),
                               name_of(operation.input(1).type()));
  }
  Planner& planner = operation.planner();
  ASSIGN_OR_RETURN(Value x, operation.broadcast_operand(0, Layout::kRowMajor));
  ASSIGN_OR_RETURN(Value y, operation.broadcast_operand(1, Layout::kRowMajor));
  x = planner.in_encoding(x, kIntegers);
  y = planner.in_encoding(y, kIntegers);
  const Value result = planner.temporary(x.shape, kIntegers, Layout::kRowMajor);
  planner.emit({x, y, result}, [=](const Frame& frame) {
    for (int64_t i = 0; i < result.count(); ++i) {
      const std::optional<int64_t> value =
          function(frame.at<int64_t>(x.buffer)[i], frame.at<int64_t>(y.buffer)[i]);
      if (!value) {
        frame.fail("an integer overflows, or is divided by 0; check the inputs");
      }
      frame.at<int64_t>(result.buffer)[i] = value.value_or(0);
    }
  });
  operation.define(result);
  return Status::ok();
}

}  // namespace outcrop::emulator
