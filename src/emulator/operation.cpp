#include "emulator/operation.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

namespace outcrop::emulator {
namespace {

// Cuts float32 values off at the point, where they must then be exact integers.
Value emit_whole_numbers(Planner& planner, const Value& reals) {
  constexpr float kLargestExact = 0x1p24F;
  Value result = planner.temporary(reals.shape, kRealValues, reals.layout);
  planner.emit({reals, result}, [from = reals.buffer, to = result.buffer,
                                 count = reals.count()](const Frame& frame) {
    for (int64_t i = 0; i < count; ++i) {
      const float value = std::trunc(frame.at<float>(from)[i]);
      if (!(std::abs(value) < kLargestExact)) {
        frame.fail("an integer reaches 2^24, and this operator computes in float32");
      }
      frame.at<float>(to)[i] = value;
    }
  });
  return result;
}

Shape without_ones(Shape shape) {
  shape.erase(std::remove(shape.begin(), shape.end(), 1), shape.end());
  return shape;
}

}  // namespace

bool holds_integers(const Node& node, Encoding encoding) {
  return is_plain_integer(encoding) && (encoding.type != DataType::kInt8 ||
                                        node.attributes.origin() == Attributes::Origin::kOnnx);
}

bool Operation::are_constant(std::initializer_list<size_t> numbers) const {
  return std::all_of(numbers.begin(), numbers.end(), [&](size_t number) {
    return !has_input(number) || input(number).is_constant;
  });
}

Value Operation::operand(size_t number) const { return planner_.value_of(node_.inputs[number]); }

Value Operation::operand(size_t number, Layout layout) const {
  return planner_.in_layout(operand(number), layout);
}

Value Operation::real_operand(size_t number, Layout layout) const {
  return planner_.in_encoding(as_reals(operand(number, layout)), kRealValues);
}

Value Operation::integer_operand(size_t number) const {
  return planner_.in_encoding(operand(number, Layout::kRowMajor), kIntegerValues);
}

Value Operation::as_reals(const Value& value) const {
  if (!holds_integers(value.encoding)) {
    return value;
  }
  const Value reals = planner_.in_encoding(value, kRealValues);
  return size_of(value.type()) < size_of(reals.type()) ? reals
                                                       : emit_whole_numbers(planner_, reals);
}

Encoding Operation::real_encoding() const {
  return holds_integers(output().encoding) ? kRealValues : output().encoding;
}

Value Operation::real_result(Layout layout) const {
  return planner_.temporary(output().shape, kRealValues, layout);
}

void Operation::define(const Value& value, size_t number) const {
  const bool makes_integers =
      value.encoding == kRealValues && holds_integers(output(number).encoding);
  planner_.define(node_.outputs[number],
                  makes_integers ? emit_whole_numbers(planner_, value) : value);
}

Status Operation::define_if_wanted(const Value& value, size_t number) const {
  if (!has_output(number)) {
    return Status::ok();
  }
  if (without_ones(value.shape) != without_ones(output(number).shape)) {
    return shape_mismatch();
  }
  define(planner_.reshaped(value, output(number).shape), number);
  return Status::ok();
}

Result<Value> Operation::broadcast_operand(size_t number, Layout layout) const {
  const Value value = operand(number);
  const Shape& shape = output().shape;
  if (!is_broadcastable(value.shape, shape)) {
    return shape_mismatch();
  }
  return planner_.repeated(value, shape, layout);
}

ChannelFunction Operation::bounding() const {
  ChannelFunction function = kernels::dequantizing(kRealValues);
  function.activation.bounds = node_.function.activation.bounds;
  return function;
}

Result<std::vector<int64_t>> Operation::constant_integers(size_t number,
                                                          std::vector<int64_t> fallback) const {
  if (!has_input(number)) {
    return fallback;
  }
  if (!input(number).is_constant) {
    return Status::unsupported("its operand '{}' must be a constant", input(number).name);
  }
  return input(number).integers();
}

Result<double> Operation::constant_real(size_t number, double fallback) const {
  if (!has_input(number)) {
    return fallback;
  }
  if (!input(number).is_constant || input(number).count() != 1) {
    return Status::unsupported("its operand '{}' must be one constant", input(number).name);
  }
  return input(number).real_values().front();
}

Status Operation::expect_real_constant(size_t number) const {
  if (has_input(number) && input(number).is_constant && is_plain_integer(input(number).encoding)) {
    return Status::unsupported("its operand '{}' is {} without a scale", input(number).name,
                               name_of(input(number).type()));
  }
  return Status::ok();
}

Status Operation::verify(size_t number, size_t count,
                         std::function<bool(const int64_t*)> agrees) const {
  if (are_constant({number})) {
    return Status::ok();
  }
  if (static_cast<size_t>(input(number).count()) != count) {
    return shape_mismatch();
  }
  const Value values = integer_operand(number);
  planner_.emit({values}, [agrees = std::move(agrees), buffer = values.buffer](const Frame& frame) {
    if (!agrees(frame.at<int64_t>(buffer))) {
      frame.fail(kOtherShape);
    }
  });
  return Status::ok();
}

Result<size_t> Operation::axis(int64_t fallback) const {
  return resolve_axis(attributes().integer("axis", fallback), input(0).shape);
}

Status Operation::expect_shape(const Shape& shape) const {
  return output().shape == shape ? Status::ok() : shape_mismatch();
}

Status Operation::shape_mismatch() const {
  const auto shapes_of = [&](const std::vector<TensorId>& ids) {
    std::string text;
    for (const TensorId id : ids) {
      text += text.empty() ? "" : ", ";
      text += id == kNoTensor ? "none" : to_string(graph_.tensors[id].shape);
    }
    return text;
  };
  return Status::invalid_model("with its attributes, {} cannot give {}", shapes_of(node_.inputs),
                               shapes_of(node_.outputs));
}

}  // namespace outcrop::emulator
