#include "npu_sim/core.h"

#include <algorithm>
#include <utility>

#include "npu_sim/pipeline.h"
#include "npu_sim/pooling.h"
#include "npu_sim/write_out.h"
#include "soc/task_list.h"

namespace outcrop::npu_sim {

Status run_chains(const AddressSpace& memory, const std::vector<Chain>& chains,
                  uint32_t& finished_tasks) {
  int64_t longest = 0;
  for (const Chain& chain : chains) {
    chain.core->start_chain(chain.first);
    longest = std::max(longest, chain.task_count);
  }
  for (finished_tasks = 0; finished_tasks < longest; ++finished_tasks) {
    for (const Chain& chain : chains) {
      if (finished_tasks < chain.task_count) {
        RETURN_IF_ERROR(chain.core->run_next_task(memory));
      }
    }
  }
  return Status::ok();
}

void Core::start_chain(TaskPlace first) {
  next_address_ = first.address;
  next_word_count_ = first.word_count;
  effort_ = {};
}

Status Core::run_next_task(const AddressSpace& memory) {
  if (!next_address_) {
    return Status::invalid_model("the task before it links to no other");
  }
  const TaskPlace task = {*next_address_, next_word_count_};
  ASSIGN_OR_RETURN(const Bytes words, memory.read(task.address, task.word_count * kCommandSize));
  next_address_.reset();
  next_word_count_ = 0;
  last_enable_mask_ = 0;
  for (int64_t index = 0; index < task.word_count; ++index) {
    const auto command = words.element<Command>(index);
    const uint32_t value = command.value;
    if (command.target == kEnableCommand.target) {
      RETURN_IF_ERROR(start(memory, value));
    } else if (command.address == kNextAddressCommand.address) {
      next_address_ = value;
    } else if (command.address == kNextLengthCommand.address) {
      next_word_count_ = (int64_t{kFetchesLessOne.in(value)} + 1) * npu_.words_per_fetch;
    } else if (command.address == kTableSelectRegister) {
      table_select_ = value;
    } else if (command.address == kTableDataRegister) {
      write_table(static_cast<int16_t>(value));
    } else {
      banks_.write(command.address, value);
    }
  }
  return last_enable_mask_ != 0 ? Status::ok() : Status::invalid_model("it starts no block");
}

void Core::write_table(int16_t entry) {
  constexpr RegisterField kEntry = {kTableSelectRegister, 9, 0};
  constexpr RegisterField kTable = {kTableSelectRegister, 16, 16};
  constexpr RegisterField kIsWriting = {kTableSelectRegister, 17, 17};
  if (kIsWriting.in(table_select_) != 0) {
    tables_.entries[kTable.in(table_select_)][kEntry.in(table_select_)] = entry;
    tables_.is_loaded = true;
    ++table_select_;
  }
}

Status Core::start(const AddressSpace& memory, uint32_t enable_mask) {
  last_enable_mask_ = enable_mask;
  const Operation operation = {npu_, banks_.start(enable_mask), memory, tables_, kernels_, effort_};
  const bool pools = (enable_mask & npu_block::kPooling) != 0;
  Cube cube;
  if ((enable_mask & npu_block::kPipeline) != 0) {
    ASSIGN_OR_RETURN(cube, run_pipeline(operation, (enable_mask & npu_block::kConvolution) != 0));
    if (operation.registers.is_set(npu_.fields.output.goes_to_memory)) {
      RETURN_IF_ERROR(write_out(operation, pools ? cube : std::exchange(cube, {})));
    }
  }
  return pools ? pool(operation, std::move(cube)) : Status::ok();
}

}  // namespace outcrop::npu_sim
