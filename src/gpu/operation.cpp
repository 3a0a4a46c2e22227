#include "gpu/operation.h"

#include <string>
#include <utility>

#include "model/choice.h"

namespace outcrop::gpu {

Result<Value> Operation::broadcast_operand(size_t number) const {
  if (!has_input(number) || !is_broadcastable(input(number).shape, output().shape)) {
    return shape_mismatch();
  }
  return operand(number).repeated(output().shape);
}

std::vector<int64_t> Operation::integers(size_t number, std::vector<int64_t> fallback) const {
  return has_input(number) ? input(number).integers() : std::move(fallback);
}

Result<double> Operation::real(size_t number, double fallback) const {
  const std::vector<double> values =
      has_input(number) ? input(number).real_values() : std::vector{fallback};
  if (values.size() != 1) {
    return Status::unsupported("its operand '{}' must be one number", input(number).name);
  }
  return values.front();
}

Status Operation::define(const Value& value, size_t number) const {
  if (value.shape != output(number).shape) {
    return shape_mismatch();
  }
  planner_.define(node_.outputs[number], value);
  return Status::ok();
}

Result<int> Operation::choice(std::string_view name,
                              std::initializer_list<std::string_view> choices) const {
  return read_choice<int>(attributes(), name, choices);
}

// Not an invalid model: the emulator knows more forms, and judges that.
Status Operation::shape_mismatch() const {
  return Status::unsupported("with its attributes and operands, {} does not give {}",
                             to_string(input(0).shape), to_string(output().shape));
}

}  // namespace outcrop::gpu
