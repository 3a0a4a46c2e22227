#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "base/activation.h"
#include "base/status.h"
#include "model/rknn/task.h"
#include "soc/npu_design.h"

namespace outcrop::rknn {

// The NPU's two lookup tables. They stay loaded from node to node, so every task must pass through
// here, in order.
class LoadedTables {
 public:
  void follow(const Task& task);

  // The function as `task` applies it. `unit` is the real value of 1 in an entry.
  Result<LookupTable> function(const NpuRegisters& npu, const Task& task, double unit) const;

 private:
  std::array<std::vector<int16_t>, 2> tables_;
};

bool uploads_table(const Task& task);

}  // namespace outcrop::rknn
