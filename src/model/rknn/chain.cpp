#include "model/rknn/chain.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"

namespace outcrop::rknn {
namespace {

// The chain's task that reads `weights`, with all its registers. Tasks alternate between two banks
// of registers, and write only what changes in theirs.
Result<Task> complete_task_of(const FileNode& chain, const FileTensor& weights, File& file) {
  const auto reads_weights = [&](const auto& site) {
    const uint8_t* address = site.second.data();
    return address >= weights.data.data() && address < weights.data.data() + weights.data.size();
  };
  const auto site =
      std::find_if(file.constants_of_words.begin(), file.constants_of_words.end(), reads_weights);
  std::array<std::map<uint16_t, uint32_t>, 2> banks;
  for (size_t number = 0; site != file.constants_of_words.end() && number < chain.tasks.size();
       ++number) {
    const Task& task = chain.tasks[number];
    std::map<uint16_t, uint32_t>& bank = banks[number % 2];
    for (int64_t i = 0; i < task.write_count(); ++i) {
      bank[task.write(i).address] = task.write(i).value;
    }
    if (site->first >= task.first_word && site->first < task.first_word + task.write_count()) {
      std::vector<uint64_t>& words = file.made_up_words.emplace_back();
      for (const auto& [address, value] : bank) {
        words.push_back(register_word({address, value}));
      }
      const auto size = static_cast<int64_t>(words.size()) * kCommandSize;
      return Task{task.enable_mask, Bytes(words.data(), size)};
    }
  }
  return Status::unsupported("no task reads its weights '{}'", weights.name);
}

// The node that one link would have been, but for its operands.
Result<FileNode> describe_link(const Task& task) {
  constexpr uint32_t kNoActivation = 0x53;
  constexpr uint32_t kRelu = 0x12;
  TaskRegisters registers(task);
  const uint32_t activation = registers.get(npu_register::kSecondStageConfig);
  if ((activation != kNoActivation && activation != kRelu) ||
      registers.get(npu_register::kRowStride) != 1 ||
      registers.get(npu_register::kColumnStride) != 1) {
    return Status::unsupported("a link has a stride, or the activation {:#x}", activation);
  }
  FileNode link;
  link.op = fmt::format("Conv{}{}", activation == kRelu ? "Relu" : "",
                        registers.get(npu_register::kChainSkipsAddend) != 0 ? "" : "Add");
  link.is_for_npu = true;
  link.tasks = {task};
  link.attributes.set("strides", Attributes::Integers{1, 1});
  link.attributes.set("pads",
                      Attributes::Integers{registers.get(npu_register::kChainTopPad),
                                           registers.get(npu_register::kChainLeftPad), 0, 0});
  RETURN_IF_ERROR(registers.status());
  return link;
}

// A link takes four bytes of the file, but goes through all of its chain's tasks and copies one.
int64_t cost_of_link(const FileNode& chain, const File& file) {
  constexpr int64_t kNodeAndTensorBytes = 1024;
  int64_t bytes = kNodeAndTensorBytes + static_cast<int64_t>(file.constants_of_words.size());
  for (const Task& task : chain.tasks) {
    bytes += kCommandSize + task.words.size();
  }
  return bytes;
}

// The operands are the input, then weights and biases for each link, then the last link's addend.
Result<std::vector<FileNode>> split_chain(const FileNode& chain, File& file) {
  const std::optional<NpuRegisters> npu = find_npu_registers(file.info.npu_design);
  std::vector<size_t> starts;
  for (size_t i = 1; i + 1 < chain.inputs.size(); ++i) {
    const FileTensor& operand = file.tensors[chain.inputs[i]];
    if (operand.layout == file::Layout::TiledWeight && is_image(operand.shape)) {
      starts.push_back(i);
    }
  }
  if (!npu || !npu->has_chains || starts.empty() || chain.outputs.size() != 1 ||
      !is_image(file.tensors[chain.outputs[0]].shape) ||
      file.tensors[chain.outputs[0]].element_type != file::ElementType::Int8) {
    return Status::unsupported("only chains of int8 convolutions for RK3588 are known");
  }
  RETURN_IF_ERROR(limits::kNodes.check(static_cast<double>(starts.size())));
  RETURN_IF_ERROR(
      file.allowance.spend(static_cast<int64_t>(starts.size()) * cost_of_link(chain, file)));
  // Only the integers pass between links, so any scale will do.
  FileTensor between = file.tensors[chain.outputs[0]];
  between.scale.resize(std::min<size_t>(between.scale.size(), 1));
  between.streams.clear();
  std::vector<FileNode> links;
  for (const size_t start : starts) {
    const FileTensor weights = file.tensors[chain.inputs[start]];
    ASSIGN_OR_RETURN(const Task task, complete_task_of(chain, weights, file));
    ASSIGN_OR_RETURN(FileNode link, describe_link(task));
    const bool is_last = start == starts.back();
    link.number = chain.number;
    link.source_op = chain.source_op;
    link.name = fmt::format("{}:{}", chain.name, links.size());
    link.inputs = {links.empty() ? chain.inputs[0] : links.back().outputs[0], chain.inputs[start],
                   chain.inputs[start + 1]};
    if (ends_with(link.op, "Add")) {
      if (!is_last || start + 2 >= chain.inputs.size()) {
        return Status::unsupported("a link other than the last one adds");
      }
      link.inputs.push_back(chain.inputs[start + 2]);
    }
    link.outputs = chain.outputs;
    if (!is_last) {
      between.name = link.name;
      between.shape[kChannelAxis] = weights.shape[0];
      between.zero_point = {TaskRegisters(task).get_signed(npu->output_zero_point)};
      link.outputs = {static_cast<int32_t>(file.tensors.size())};
      file.tensors.push_back(between);
    }
    links.push_back(std::move(link));
  }
  return links;
}

}  // namespace

void split_chains(File& file) {
  std::vector<FileNode> nodes;
  for (FileNode& node : file.nodes) {
    if (node.op == kChainOp) {
      const Result<std::vector<FileNode>> links = split_chain(node, file);
      if (links.is_ok()) {
        nodes.insert(nodes.end(), links.value().begin(), links.value().end());
        continue;
      }
      node.problem = links.status();
    }
    nodes.push_back(std::move(node));
  }
  file.nodes = std::move(nodes);
}

}  // namespace outcrop::rknn
