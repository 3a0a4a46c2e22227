#include "model/rknn/linked_commands.h"

#include <algorithm>
#include <map>

#include "model/rknn/flatbuffer_values.h"

namespace outcrop::rknn {
namespace {

Status damaged(std::string_view part) {
  return Status::invalid_model(
      "the model is damaged: its {} do not fit its commands; copy it again", part);
}

template <typename Element>
std::vector<Element> copy_of(Bytes bytes) {
  std::vector<Element> elements(bytes.size() / kSizeOf<Element>);
  std::copy_n(bytes.data(), elements.size() * sizeof(Element),
              reinterpret_cast<uint8_t*>(elements.data()));
  return elements;
}

Status read_sites(const std::vector<const file::Relocation*>& relocations, const File& file,
                  NpuProgram& program) {
  std::map<std::string_view, int32_t> indices;
  for (size_t index = 0; index < file.tensors.size(); ++index) {
    // A table's tasks copy a few bytes onto themselves, so any address will do.
    const bool is_table = file.tensors[index].kind == file::TensorKind::LookupTable;
    indices[file.tensors[index].name] =
        is_table ? AddressSite::kCommands : static_cast<int32_t>(index);
  }
  for (const file::Relocation* relocation : relocations) {
    const auto tensor = indices.find(text_of(relocation->tensor_name()));
    for (const RelocationSite site : list_of<RelocationSite>(relocation->sites())) {
      if (tensor == indices.end() || site.word >= program.words.size()) {
        return damaged("relocations");
      }
      program.sites.push_back({site.word, tensor->second, site.offset});
    }
  }
  for (uint32_t word = 0; word < program.words.size(); ++word) {
    if (program.words[word].is_like(kNextAddressCommand)) {
      program.sites.push_back({word, AddressSite::kCommands, program.words[word].value});
    }
  }
  return Status::ok();
}

// ---- Task lists

// The task array is several lists in a row, each with some tasks for every node.
struct TaskList {
  size_t count_index;  // Which of a node's counts gives its length.
  std::array<TaskRange, kMostNpuCores> NodeTasks::*program;
  size_t core;
};

std::vector<TaskList> lists_for(int cores) {
  constexpr auto kAlone = &NodeTasks::alone;
  constexpr auto kTwo = &NodeTasks::two_cores;
  constexpr auto kThree = &NodeTasks::three_cores;
  switch (cores) {
    case 1: return {{0, kAlone, 0}};
    case 2: return {{0, kAlone, 0}, {0, kAlone, 1}, {1, kTwo, 0}, {2, kTwo, 1}};
    default:
      return {{0, kAlone, 0}, {1, kTwo, 0},   {2, kTwo, 1},
              {3, kThree, 0}, {4, kThree, 1}, {5, kThree, 2}};
  }
}

int64_t count_at(const flatbuffers::Vector<uint32_t>* counts, size_t index) {
  return counts != nullptr && index < counts->size() ? counts->Get(index) : 0;
}

template <typename NodeTable>
Result<std::vector<NodeTasks>> read_task_lists(const std::vector<const NodeTable*>& tables,
                                               int cores, const NpuProgram& program) {
  std::vector<NodeTasks> nodes(tables.size());
  int64_t next = 0;
  for (const TaskList& list : lists_for(cores)) {
    for (size_t number = 0; number < nodes.size(); ++number) {
      const int64_t loads = count_at(tables[number]->table_task_counts(), list.count_index);
      const int64_t count = count_at(tables[number]->task_counts(), list.count_index) +
                            (program.npu->counts_table_loads_apart ? loads : 0);
      if (next + count > static_cast<int64_t>(program.tasks.size())) {
        return damaged("task counts");
      }
      NodeTasks& node = nodes[number];
      (node.*list.program)[list.core] = {static_cast<uint32_t>(next), static_cast<uint32_t>(count)};
      node.loads_table = count_at(tables[number]->table_task_counts(), 0) > 0;
      if (cores == kMostNpuCores) {
        node.alone.fill(node.alone[0]);
      }
      next += count;
    }
  }
  return nodes;
}

// ---- Inputs of pixels

using PatchList = flatbuffers::Vector<flatbuffers::Offset<file::InputPatches>>;

Result<std::vector<const file::InputPatches*>> verified_patches(const void* graph, int slot,
                                                                Bytes contents) {
  const auto& table = *static_cast<const flatbuffers::Table*>(graph);
  const flatbuffers::voffset_t field = flatbuffers::FieldIndexToOffset(slot);
  flatbuffers::Verifier verifier = verifier_of(contents);
  if (!table.VerifyOffset(verifier, field)) {
    return damaged("input patches");
  }
  const auto* list = table.GetPointer<const PatchList*>(field);
  if (!verifier.VerifyVector(list) || !verifier.VerifyVectorOfTables(list)) {
    return damaged("input patches");
  }
  return tables_of(list);
}

Result<PixelReader> read_reader(const file::TaskPatches& strides,
                                const file::TaskPatches& converter, const NpuProgram& program) {
  std::vector<const file::WordPatch*> patches = {
      converter.patch_0(), converter.patch_1(), converter.patch_2(),
      converter.patch_3(), converter.patch_4(), converter.patch_5(),
      converter.patch_6(), converter.patch_7(), converter.patch_8()};
  patches.resize(program.npu->input_conversion_words);
  patches.insert(patches.begin(), {strides.patch_0(), strides.patch_1(), strides.patch_3(),
                                   strides.patch_4(), strides.patch_5()});
  PixelReader reader;
  for (const file::WordPatch* patch : patches) {
    if (patch != nullptr && patch->word() >= program.words.size()) {
      return damaged("input patches");
    }
    if (patch != nullptr) {
      reader.words.push_back(patch->word());
    }
  }
  return reader;
}

// The slot of the conversions follows that of the strides.
Status read_pixel_readers(const void* graph, int strides_slot, const File& file, Bytes contents,
                          NpuProgram& program) {
  ASSIGN_OR_RETURN(const auto strides, verified_patches(graph, strides_slot, contents));
  ASSIGN_OR_RETURN(const auto conversions, verified_patches(graph, strides_slot + 1, contents));
  for (size_t entry = 0; entry < strides.size(); ++entry) {
    const flatbuffers::String* name = strides[entry]->tensor_name();
    const auto input = std::find_if(file.inputs.begin(), file.inputs.end(), [&](int32_t index) {
      return file.tensors[index].name == flatbuffers::GetStringView(name);
    });
    const auto stride_tasks = tables_of(strides[entry]->tasks());
    const auto conversion_tasks =
        tables_of(entry < conversions.size() ? conversions[entry]->tasks() : nullptr);
    if (stride_tasks.size() != conversion_tasks.size()) {
      return damaged("input patches");
    }
    for (size_t task = 0; input != file.inputs.end() && task < stride_tasks.size(); ++task) {
      ASSIGN_OR_RETURN(PixelReader reader,
                       read_reader(*stride_tasks[task], *conversion_tasks[task], program));
      reader.input = input - file.inputs.begin();
      program.pixel_readers.push_back(std::move(reader));
    }
  }
  return Status::ok();
}

template <typename GraphTable>
Result<std::vector<NodeTasks>> read_tables_of(const GraphTable& graph, int strides_slot,
                                              const File& file, Bytes contents, int cores,
                                              NpuProgram& program) {
  RETURN_IF_ERROR(read_sites(tables_of(graph.relocations()), file, program));
  RETURN_IF_ERROR(read_pixel_readers(&graph, strides_slot, file, contents, program));
  return read_task_lists(tables_of(graph.nodes()), cores, program);
}

}  // namespace

Result<std::vector<NodeTasks>> read_linked_commands(const File& file, Bytes contents, int cores,
                                                    NpuProgram& program) {
  constexpr int kStridesSlot = 8;
  constexpr int kCompactStridesSlot = 6;
  program.words = copy_of<Command>(file.registers);
  program.tasks = copy_of<TaskRecord>(file.task_records);
  for (TaskRecord& task : program.tasks) {
    task.byte_position = static_cast<uint32_t>(task.byte_position);
    if (task.byte_position % kCommandSize != 0 ||
        !file.registers.holds(task.byte_position,
                              (task.word_count + kTrailerWords) * kCommandSize)) {
      return damaged("tasks");
    }
  }
  if (file.compact_graph != nullptr) {
    return read_tables_of(*file.compact_graph, kCompactStridesSlot, file, contents, cores, program);
  }
  return read_tables_of(*file.graph, kStridesSlot, file, contents, cores, program);
}

}  // namespace outcrop::rknn
