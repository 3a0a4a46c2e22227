#include "model/rknn/task.h"

namespace outcrop::rknn {

RegisterWrite Task::write(int64_t index) const {
  const uint64_t word = words.element<uint64_t>(index) >> (is_inline ? kRegisterAddressBits : 0);
  return {static_cast<uint16_t>(word), static_cast<uint32_t>(word >> kRegisterAddressBits)};
}

std::optional<int64_t> Task::last_write_to(uint16_t address) const {
  for (int64_t index = write_count() - 1; index >= 0; --index) {
    if (write(index).address == address) {
      return index;
    }
  }
  return std::nullopt;
}

uint32_t TaskRegisters::get(RegisterField field) {
  const std::optional<int64_t> index = task_.last_write_to(field.address);
  if (!index) {
    missing_ = missing_.value_or(field.address);
    return 0;
  }
  return field.in(task_.write(*index).value);
}

int32_t TaskRegisters::get_signed(RegisterField field) {
  return field.signed_in(get(field) << field.low);
}

Status TaskRegisters::status() const {
  if (missing_) {
    return Status::unsupported("its task does not write register {:#06x}", *missing_);
  }
  return Status::ok();
}

}  // namespace outcrop::rknn
