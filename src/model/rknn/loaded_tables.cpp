#include "model/rknn/loaded_tables.h"

#include <cmath>

namespace outcrop::rknn {
namespace {

constexpr RegisterField kTableNumber = {npu_register::kTableSelect.address, 16, 16};

// The entries that the writes from `first` on upload, as far as they go.
std::vector<int16_t> entries_from(const Task& task, int64_t first) {
  std::vector<int16_t> entries;
  for (int64_t i = first; i < task.write_count() && entries.size() < LookupTable::kEntries; ++i) {
    const RegisterWrite write = task.write(i);
    if (write.address != npu_register::kTableData.address) {
      break;
    }
    entries.push_back(static_cast<int16_t>(write.value));
  }
  return entries;
}

double read_slope(TaskRegisters& registers, SlopeFields fields) {
  return std::ldexp(registers.get_signed(fields.multiplier),
                    -static_cast<int>(registers.get(fields.shift)));
}

}  // namespace

void LoadedTables::follow(const Task& task) {
  for (int64_t i = 0; i < task.write_count(); ++i) {
    const RegisterWrite write = task.write(i);
    if (write.address != kTableNumber.address || write.value == 0) {
      continue;
    }
    std::vector<int16_t> entries = entries_from(task, i + 1);
    if (entries.size() == LookupTable::kEntries) {
      tables_[kTableNumber.in(write.value)] = std::move(entries);
    }
  }
}

Result<LookupTable> LoadedTables::function(const NpuRegisters& npu, const Task& task,
                                           double unit) const {
  if (tables_[0].empty() || tables_[1].empty()) {
    return Status::unsupported("no task has uploaded its lookup table");
  }
  TaskRegisters registers(task);
  LookupTable table;
  table.low = tables_[0];
  table.high = tables_[1];
  table.unit = unit;
  table.reach = registers.get_signed(npu.table_end);
  table.slope_above = read_slope(registers, npu.slope_above_table);
  // The designs with operand blocks leave out a slope of 0.
  if (!npu.has_operand_blocks || registers.has(npu.slope_below_table.shift)) {
    table.slope_below = read_slope(registers, npu.slope_below_table);
  }
  const double start = registers.get_signed(npu_register::kTableStart);
  RETURN_IF_ERROR(registers.status());
  if (table.reach <= 0 || start != -table.reach) {
    return Status::unsupported("its lookup table spans {} to {}, not as far on both sides of 0",
                               start, table.reach);
  }
  return table;
}

bool uploads_table(const Task& task) {
  int data_writes = 0;
  for (int64_t i = 0; i < task.write_count(); ++i) {
    data_writes += task.write(i).address == npu_register::kTableData.address ? 1 : 0;
  }
  return data_writes > 1;  // An ordinary task clears the register once.
}

}  // namespace outcrop::rknn
