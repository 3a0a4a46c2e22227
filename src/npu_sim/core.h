// A functional model of one NPU core: memory and tasks in, memory out. It knows nothing of graphs
// or files, and nothing of timing.
//
// An error with the code of an invalid model means that the hardware could not run the task. Any
// other names a feature that the model lacks.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "npu_sim/operation.h"

namespace outcrop::npu_sim {

// The place of a task's words, trailer included.
struct TaskPlace {
  int64_t address = 0;
  int64_t word_count = 0;
};

// Its registers and tables last from one task to the next.
class Core {
 public:
  Core(const NpuHardware& npu, const kernels::Kernels& kernels) : npu_(npu), kernels_(kernels) {}

  // As the hardware is, it is told only the first task, and finds each next one in the trailer.
  void start_chain(TaskPlace first);
  Status run_next_task(const AddressSpace& memory);

  // The tables stay.
  void forget_registers() { banks_ = {}; }

  // Of the last task: the blocks that it started, and whether its trailer names another.
  uint32_t last_enable_mask() const { return last_enable_mask_; }
  bool is_chained() const { return next_address_.has_value(); }

 private:
  void write_table(int16_t entry);
  Status start(const AddressSpace& memory, uint32_t enable_mask);

  const NpuHardware& npu_;
  const kernels::Kernels& kernels_;
  RegisterBanks banks_;
  Tables tables_;
  Effort effort_;
  uint32_t table_select_ = 0;
  std::optional<int64_t> next_address_;
  int64_t next_word_count_ = 0;
  uint32_t last_enable_mask_ = 0;
};

struct Chain {
  Core* core = nullptr;
  TaskPlace first;
  int64_t task_count = 0;
};

// The cores take turns task by task, since within a node one may read what another has written.
// `finished_tasks` is how many each has finished, also after an error.
Status run_chains(const AddressSpace& memory, const std::vector<Chain>& chains,
                  uint32_t& finished_tasks);

}  // namespace outcrop::npu_sim
