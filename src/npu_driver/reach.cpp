#include "npu_driver/reach.h"

#include <algorithm>
#include <map>
#include <memory>
#include <optional>

#include "npu_sim/write_out.h"
#include "soc/task_list.h"

namespace outcrop::npu_driver {
namespace {

// 0 if it is not known.
int64_t find_task_reach(const NpuProgram& program, const TaskRecord& task) {
  const auto banks = std::make_unique<RegisterBanks>();
  for (uint32_t step = 0; step < task.word_count; ++step) {
    const Command word = program.words[first_word_of(task) + step];
    banks->write(word.address, word.value);
  }
  return npu_sim::find_write_reach(*program.npu, banks->start(task.enable_mask));
}

}  // namespace

int64_t find_reach(const NpuProgram& program, int32_t tensor) {
  std::map<uint32_t, int64_t> offsets;  // By word.
  for (const AddressSite& site : program.sites) {
    if (site.tensor == tensor) {
      offsets[site.word] = site.offset;
    }
  }
  int64_t end = 0;
  for (const NodeTasks& node : program.nodes) {
    for (uint32_t index = node.alone[0].first; index < node.alone[0].end(); ++index) {
      const TaskRecord& task = program.tasks[index];
      const auto first = static_cast<uint32_t>(first_word_of(task));
      std::optional<int64_t> task_reach;  // Found once, since each of its words may be a site.
      for (auto site = offsets.lower_bound(first);
           site != offsets.end() && site->first < first + task.word_count; ++site) {
        const bool is_written_by_pipeline =
            program.words[site->first].address == program.npu->fields.output.address.address;
        if (is_written_by_pipeline && !task_reach) {
          task_reach = find_task_reach(program, task);
        }
        const int64_t reach = is_written_by_pipeline ? task_reach.value_or(0) : 0;
        end = std::max(end, reach > 0 ? site->second + reach : program.tensors[tensor].size);
      }
    }
  }
  return end;
}

}  // namespace outcrop::npu_driver
