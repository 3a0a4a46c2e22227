#include "npu_driver/overrun.h"

#include <algorithm>
#include <map>
#include <memory>

#include "npu_sim/write_out.h"

namespace outcrop::npu_driver {
namespace {

int64_t find_reach(const NpuProgram& program, const TaskRecord& task) {
  const auto banks = std::make_unique<RegisterBanks>();
  for (uint32_t step = 0; step < task.word_count; ++step) {
    const Command word = program.words[task.byte_position / kCommandSize + step];
    banks->write(word.address, word.value);
  }
  return npu_sim::find_write_reach(*program.npu, banks->start(task.enable_mask));
}

}  // namespace

int64_t find_overrun(const NpuProgram& program, int32_t tensor) {
  std::map<uint32_t, int64_t> offsets;  // By word.
  for (const AddressSite& site : program.sites) {
    if (site.tensor == tensor &&
        program.words[site.word].address == program.npu->fields.output.address.address) {
      offsets[site.word] = site.offset;
    }
  }
  const int64_t size = program.tensors[tensor].size;
  int64_t end = size;
  for (const NodeTasks& node : program.nodes) {
    for (uint32_t index = node.alone[0].first; index < node.alone[0].end(); ++index) {
      const TaskRecord& task = program.tasks[index];
      const auto first = static_cast<uint32_t>(task.byte_position / kCommandSize);
      const auto target = offsets.lower_bound(first);
      if (target != offsets.end() && target->first < first + task.word_count) {
        end = std::max(end, target->second + find_reach(program, task));
      }
    }
  }
  return end - size;
}

}  // namespace outcrop::npu_driver
