// NPU tasks: lists of register writes.
#pragma once

#include <cstdint>
#include <optional>

#include "base/arithmetic.h"
#include "base/bytes.h"
#include "base/status.h"
#include "soc/npu_design.h"

namespace outcrop::rknn {

struct RegisterWrite {
  uint16_t address;
  uint32_t value;
};

inline constexpr int kRegisterAddressBits = 16;

// As the containers with one task list hold it, without its destination block.
inline uint64_t register_word(RegisterWrite write) {
  return uint64_t{write.value} << kRegisterAddressBits | write.address;
}

struct Task {
  uint32_t enable_mask = 0;
  Bytes words;
  // Containers 1 to 4 keep each task in a tensor of its own, with the fields of a word higher up.
  bool is_inline = false;
  // Of the first word among the graph's, as relocations count them.
  int64_t first_word = 0;

  bool starts(uint32_t blocks) const { return (enable_mask & blocks) == blocks; }
  int64_t write_count() const { return words.size() / kCommandSize; }
  RegisterWrite write(int64_t index) const;
  std::optional<int64_t> last_write_to(uint16_t address) const;
};

// Reads fields of one task. A field that the task does not write reads as 0 and makes status() an
// error, so that a caller can read many and check once.
class TaskRegisters {
 public:
  explicit TaskRegisters(const Task& task) : task_(task) {}

  const Task& task() const { return task_; }
  bool has(RegisterField field) const { return task_.last_write_to(field.address).has_value(); }
  uint32_t get(RegisterField field);
  int32_t get_signed(RegisterField field);
  // For a register whose absence means 0.
  uint32_t get_or_zero(RegisterField field) { return has(field) ? get(field) : 0; }

  Status status() const;

 private:
  Task task_;
  std::optional<uint16_t> missing_;
};

}  // namespace outcrop::rknn
