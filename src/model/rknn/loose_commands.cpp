#include "model/rknn/loose_commands.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "model/rknn/flatbuffer_values.h"
#include "soc/task_list.h"

namespace outcrop::rknn {
namespace {

struct LooseTask {
  uint32_t node = 0;
  Task registers;
  int64_t stored_at = 0;                  // Among the constants.
  std::map<uint32_t, AddressSite> sites;  // By register.
  std::optional<size_t> read_input;
};

void add_table_load(uint32_t node, const NpuTensor& table, const NpuHardware& npu,
                    std::vector<LooseTask>& tasks) {
  const int64_t size = table.data.size() / npu.tasks_per_table_load;
  for (int64_t part = 0; part < npu.tasks_per_table_load; ++part) {
    LooseTask& task = tasks.emplace_back();
    task.node = node;
    task.registers = {npu_block::kPipeline | npu_block::kPipelineReader,
                      table.data.part(part * size, size), true};
    task.stored_at = table.offset + part * size;
    // It copies a few bytes onto themselves, so any address will do.
    task.sites[npu.fields.output.address.address] = {};
    task.sites[npu.fields.source.port.address.address] = {};
  }
}

Result<LooseTask> read_task(uint32_t node, const file::InlineTask& table, const File& file,
                            const NpuProgram& program) {
  const NpuTensor& stored = program.tensors[table.registers_tensor()];
  LooseTask task = {node, {table.enable_mask(), stored.data, true}, stored.offset, {}, {}};
  if (table.relocations() == nullptr) {
    return task;
  }
  for (const file::InlineRelocation* relocation : *table.relocations()) {
    const uint32_t address = relocation->register_address();
    const int32_t tensor = relocation->tensor();
    if (tensor < 0 || static_cast<size_t>(tensor) >= file.tensors.size()) {
      return Status::invalid_model("the model is damaged: a task refers to tensor {}", tensor);
    }
    task.sites[address] = {0, tensor, relocation->offset()};
    const auto input = std::find(file.inputs.begin(), file.inputs.end(), tensor);
    if (address == program.npu->fields.convolution.input_address.address &&
        input != file.inputs.end()) {
      task.read_input = input - file.inputs.begin();
    }
  }
  return task;
}

Command command_for_core(RegisterWrite write, uint32_t core) {
  constexpr uint16_t kBankControlsWithCore[] = {0x1004, 0x3004};
  constexpr int kCoreShift = 28;
  const bool names_core = std::count(std::begin(kBankControlsWithCore),
                                     std::end(kBankControlsWithCore), write.address) > 0;
  return register_command(write.address, write.value | (names_core ? core << kCoreShift : 0));
}

void emit(const LooseTask& task, uint32_t core, int cores, NpuProgram& program) {
  std::vector<Command>& words = program.words;
  const auto first = static_cast<uint32_t>(words.size());
  for (int64_t index = 0; index < task.registers.write_count(); ++index) {
    words.push_back(command_for_core(task.registers.write(index), core));
    if (const auto site = task.sites.find(words.back().address); site != task.sites.end()) {
      program.sites.push_back(site->second);
      program.sites.back().word = first + index;
    }
  }
  if (task.read_input) {
    PixelReader& reader = program.pixel_readers.emplace_back();
    reader.input = *task.read_input;
    reader.words.resize(words.size() - first);
    std::iota(reader.words.begin(), reader.words.end(), first);
  }

  TaskRecord record = close_task(words, first, task.registers.enable_mask, cores > 1);
  record.node = task.node;
  record.word_offset = static_cast<uint32_t>(task.stored_at / kCommandSize);
  program.tasks.push_back(record);
}

void link_last_tasks(NpuProgram& program) {
  const TaskRecord& last = program.tasks.back();
  const TaskRecord& before = program.tasks[program.tasks.size() - 2];
  link_tasks(program.words, before, last, *program.npu, 0);
  program.sites.push_back({static_cast<uint32_t>(trailer_of(before)), AddressSite::kCommands,
                           static_cast<uint32_t>(last.byte_position)});
}

}  // namespace

Result<std::vector<NodeTasks>> link_loose_commands(const File& file, int cores,
                                                   NpuProgram& program) {
  const std::vector<const file::Node*> tables = tables_of(file.graph->nodes());
  std::vector<NodeTasks> nodes(tables.size());
  std::vector<LooseTask> tasks;
  for (uint32_t number = 0; number < tables.size(); ++number) {
    const auto first = static_cast<uint32_t>(tasks.size());
    for (const file::InlineTask* table : tables_of(tables[number]->tasks())) {
      if (table->core_mask() > 1) {
        continue;  // Part of a split over several cores, which the vendor's runtime skips too.
      }
      if (table->lookup_table_tensor() != 0) {
        nodes[number].loads_table = true;
        add_table_load(number, program.tensors[table->lookup_table_tensor()], *program.npu, tasks);
      }
      ASSIGN_OR_RETURN(LooseTask task, read_task(number, *table, file, program));
      tasks.push_back(std::move(task));
    }
    NodeTasks& node = nodes[number];
    node.alone[0] = {first, static_cast<uint32_t>(tasks.size()) - first};
    node.two_cores[0] = node.three_cores[0] = node.alone[0];
  }
  for (int core = 0; core < cores; ++core) {
    for (NodeTasks& node : nodes) {
      node.alone[core] = {node.alone[0].first + static_cast<uint32_t>(program.tasks.size()),
                          node.alone[0].count};
    }
    for (const LooseTask& task : tasks) {
      emit(task, core, cores, program);
      if (&task != &tasks.front()) {
        link_last_tasks(program);
      }
    }
  }
  return nodes;
}

}  // namespace outcrop::rknn
