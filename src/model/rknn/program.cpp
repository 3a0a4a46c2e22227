#include "model/rknn/program.h"

#include <utility>

#include "model/rknn/linked_commands.h"
#include "model/rknn/loose_commands.h"
#include "soc/soc.h"

namespace outcrop::rknn {
namespace {

constexpr uint64_t kFirstLinkedContainer = 6;

// The compact container gives each constant its place. In the others they follow each other.
void place_tensors(const File& file, NpuProgram& program) {
  int64_t end_of_constants = 0;
  for (const FileTensor& source : file.tensors) {
    NpuTensor tensor;
    tensor.offset = source.offset;
    tensor.size = source.size;
    tensor.is_blocked = source.layout == file::Layout::Nc1hwc2;
    tensor.prefers_npu_buffer = source.prefers_npu_buffer;
    if (source.kind >= file::TensorKind::Weight) {
      tensor.kind = source.is_constant() ? NpuTensor::Kind::kWeight : NpuTensor::Kind::kHelper;
      tensor.data = source.data;
      tensor.size = source.data.size();
      if (file.compact_graph == nullptr || source.data.empty()) {
        tensor.offset = end_of_constants;
        end_of_constants += round_up(tensor.size, kNpuAlignment);
      }
    }
    if (source.kind == file::TensorKind::Registers && !source.data.empty() &&
        !program.commands_offset) {
      program.commands_offset = tensor.offset;
    }
    program.tensors.push_back(tensor);
  }
}

// All graphs of a dynamic file get one layout, blob after blob, so that they share one copy of it.
void place_shared_blobs(const File& file, NpuProgram& program) {
  std::vector<int64_t> offsets;
  int64_t end = 0;
  for (const Bytes blob : file.shared_blobs) {
    offsets.push_back(std::exchange(end, end + round_up(blob.size(), kNpuAlignment)));
  }
  std::vector<bool> is_placed(offsets.size());
  for (size_t index = 0; index < file.tensors.size(); ++index) {
    if (program.tensors[index].kind != NpuTensor::Kind::kActivation) {
      program.tensors[index].offset = offsets[file.tensors[index].blob];
      is_placed[file.tensors[index].blob] = true;
    }
  }
  for (size_t blob = 0; blob < offsets.size(); ++blob) {
    if (const Bytes data = file.shared_blobs[blob]; !is_placed[blob]) {
      program.tensors.push_back({NpuTensor::Kind::kHelper, offsets[blob], data.size(), data});
    }
  }
  program.commands_offset.reset();
}

Status check_weights_are_there(const File& file, const NpuProgram& program) {
  for (const AddressSite& site : program.sites) {
    if (site.tensor != AddressSite::kCommands && file.tensors[site.tensor].is_constant() &&
        file.tensors[site.tensor].data.empty()) {
      return Status::invalid_model(
          "the file lacks the weights '{}'; pass RKNN_FLAG_SHARE_WEIGHT_MEM, and in extend->ctx a "
          "context that has them",
          file.tensors[site.tensor].name);
    }
  }
  return Status::ok();
}

void follow_graph(const File& file, const GraphOrigin& origin, const std::vector<NodeTasks>& nodes,
                  NpuProgram& program) {
  for (size_t index = 0; index < origin.nodes.size(); ++index) {
    const size_t number = origin.nodes[index];
    NodeTasks tasks;
    tasks.continues_chain = index > 0 && origin.nodes[index - 1] == number;
    if (!tasks.continues_chain) {
      tasks = nodes[number];
      tasks.follows_port = number > 0 && file.nodes[number - 1].is_port();
    }
    program.nodes.push_back(tasks);
  }
  for (const int32_t index : origin.tensors) {
    const bool is_between_links = static_cast<size_t>(index) >= file.tensors.size();
    program.tensor_indices.push_back(is_between_links ? std::nullopt : std::optional(index));
  }
}

}  // namespace

Result<NpuProgram> assemble_program(const File& file, const ModelFile& model) {
  NpuProgram program;
  program.npu = find_npu_hardware(file.info.npu_design);
  if (program.npu == nullptr) {
    return Status::unsupported("the registers of the NPU '{}' are unknown", file.info.npu_design);
  }
  ASSIGN_OR_RETURN(const SocInfo* soc, find_target_soc(file.info.soc, file.info.npu_design));
  place_tensors(file, program);
  const bool is_linked = file.info.container_version >= kFirstLinkedContainer;
  ASSIGN_OR_RETURN(const std::vector<NodeTasks> nodes,
                   is_linked
                       ? read_linked_commands(file, model.contents.bytes, soc->npu_cores, program)
                       : link_loose_commands(file, soc->npu_cores, program));
  if (!is_linked) {
    program.commands_offset.reset();  // The commands are ours, and fit in no tensor of the file.
  }
  RETURN_IF_ERROR(check_weights_are_there(file, program));
  if (!file.shared_blobs.empty()) {
    if (file.has_borrowed_weights) {
      return Status::invalid_model(
          "a dynamic model cannot borrow weights; convert it with its own");
    }
    place_shared_blobs(file, program);
  }
  follow_graph(file, model.origin, nodes, program);
  return program;
}

}  // namespace outcrop::rknn
