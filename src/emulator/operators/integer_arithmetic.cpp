#include "emulator/operators/integer_arithmetic.h"

#include <algorithm>
#include <limits>
#include <optional>

#include "base/text.h"

namespace outcrop::emulator {
namespace {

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

// By squaring. A negative exponent leaves no whole number but for 1 and -1.
std::optional<int64_t> power(int64_t x, int64_t y) {
  std::optional<int64_t> base = y < 0 ? divide(1, x) : x;
  std::optional<int64_t> result = 1;
  for (; y != 0 && result; y /= 2) {
    if (!base) {
      return std::nullopt;
    }
    result = y % 2 == 0 ? result : multiply(*result, *base);
    base = multiply(*base, *base);
  }
  return result;
}

template <bool kIsLeft>
std::optional<int64_t> shift(int64_t x, int64_t y) {
  const auto bits = static_cast<uint64_t>(x);
  if (y < 0 || y >= std::numeric_limits<uint64_t>::digits) {
    return 0;
  }
  return kIsLeft ? bits << y : bits >> y;
}

template <typename Function>
std::optional<int64_t> always(int64_t x, int64_t y) {
  return Function()(x, y);
}

std::optional<int64_t> larger(int64_t x, int64_t y) { return std::max(x, y); }
std::optional<int64_t> smaller(int64_t x, int64_t y) { return std::min(x, y); }

// By the name in the file, so that a form with a fused Relu finds none.
IntegerFunction function_of(const Node& node) {
  const std::pair<std::string_view, IntegerFunction> functions[] = {
      {"Add", add},
      {"And BitwiseAnd", always<std::bit_and<>>},
      {"BitShift", node.attributes.text("direction") == "LEFT" ? shift<true> : shift<false>},
      {"BitwiseNot BitwiseXor Xor", always<std::bit_xor<>>},
      {"BitwiseOr Or", always<std::bit_or<>>},
      {"Div", divide},
      {"Equal", always<std::equal_to<>>},
      {"Greater", always<std::greater<>>},
      {"GreaterOrEqual", always<std::greater_equal<>>},
      {"Less", always<std::less<>>},
      {"LessOrEqual", always<std::less_equal<>>},
      {"Max", larger},
      {"Min", smaller},
      {"Mod", node.attributes.flag("fmod") ? remainder : modulo},
      {"Mul", multiply},
      {"Pow", power},
      {"Sub", subtract},
  };
  for (const auto& [names, function] : functions) {
    if (has_word(names, node.source_op)) {
      return function;
    }
  }
  return nullptr;
}

// The operands are broadcast already. A narrower result keeps the low bits, as in numpy.
Value emit_function(Planner& planner, IntegerFunction function, const Value& x, const Value& y,
                    Encoding encoding) {
  Value result = planner.temporary(x.shape, encoding, Layout::kRowMajor);
  planner.emit({x, y, result}, [=](const Frame& frame) {
    for (int64_t i = 0, count = result.count(); i < count; ++i) {
      const std::optional<int64_t> value = function(load_integer(x.type(), frame.at(x.buffer), i),
                                                    load_integer(y.type(), frame.at(y.buffer), i));
      if (!value) {
        frame.fail("an integer overflows, or is divided by 0; check the inputs");
      }
      store_wrapped(result.type(), frame.at(result.buffer), i, value.value_or(0));
    }
  });
  return result;
}

}  // namespace

bool has_integer_operands(const Operation& operation) {
  for (size_t number = 0; number < operation.node().inputs.size(); ++number) {
    if (!operation.has_input(number) ||
        !operation.holds_integers(operation.input(number).encoding)) {
      return false;
    }
  }
  return operation.holds_integers(operation.output().encoding);
}

Status plan_integer_arithmetic(const Operation& operation) {
  const IntegerFunction function = function_of(operation.node());
  if (function == nullptr || !has_integer_operands(operation)) {
    return Status::unsupported("it is not implemented for {}", name_of(operation.output().type()));
  }
  Planner& planner = operation.planner();
  const Encoding encoding = operation.output().encoding;
  ASSIGN_OR_RETURN(Value value, operation.broadcast_operand(0, Layout::kRowMajor));
  if (operation.node().op == "BitwiseNot") {
    const Value ones =
        planner.repeated(planner.scalar(-1, kIntegerValues), value.shape, value.layout);
    value = emit_function(planner, function, value, ones, encoding);
  }
  for (size_t number = 1; operation.has_input(number); ++number) {
    ASSIGN_OR_RETURN(const Value next, operation.broadcast_operand(number, Layout::kRowMajor));
    value = emit_function(planner, function, value, next, encoding);
  }
  operation.define(value);
  return Status::ok();
}

}  // namespace outcrop::emulator
