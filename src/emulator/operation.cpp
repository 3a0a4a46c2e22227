#include "emulator/operation.h"

#include <string>

namespace outcrop::emulator {

Result<Value> Operation::broadcast_operand(size_t number, Layout layout) const {
  const Value value = operand(number);
  const Shape& shape = output().shape;
  if (value.shape == shape) {
    return planner_.in_layout(value, layout);
  }
  if (!is_broadcastable(value.shape, shape)) {
    return shape_mismatch();
  }
  return planner_.gather(shape, value, {0, broadcast_strides(value.shape, value.strides(), shape)},
                         layout);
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

Result<size_t> resolve_axis(int64_t axis, const Shape& shape) {
  const auto rank = static_cast<int64_t>(shape.size());
  if (axis < -rank || axis >= rank) {
    return Status::invalid_model("the shape {} has no axis {}", to_string(shape), axis);
  }
  return static_cast<size_t>(axis < 0 ? axis + rank : axis);
}

}  // namespace outcrop::emulator
