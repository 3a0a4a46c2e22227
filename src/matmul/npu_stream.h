// A product as chains of tasks, one for each core.
#pragma once

#include <array>
#include <vector>

#include "matmul/npu_task.h"
#include "model/npu_program.h"

namespace outcrop::matmul {

int64_t segment_count(const Product& product);

// Of native matrices. `sums` has a C for each segment of B, one after another.
struct NpuAddresses {
  uint32_t a = 0;
  uint32_t b = 0;
  uint32_t sums = 0;
};

struct NpuStream {
  std::vector<Command> words;
  std::vector<TaskRecord> tasks;
  std::array<TaskRange, kMostNpuCores> ranges;
  int core_mask = RKNN_NPU_CORE_AUTO;  // It has fewer cores than asked for if the work is small.

  // Replaces all contents. The words count from the address 0, and no task links to another.
  void write(const Product& product, NpuAddresses addresses, int wanted_mask);

  // `is_chained` is false for a kernel that starts each task itself.
  void place(uint32_t address, const NpuHardware& npu, bool is_chained);
};

}  // namespace outcrop::matmul
