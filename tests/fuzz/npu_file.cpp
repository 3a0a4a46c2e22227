// The containers of an NpuModel.
#include <map>
#include <optional>

#include "fuzz/npu_model.h"
#include "model/rknn/task.h"
#include "soc/task_list.h"
#include "soc/weight_compression.h"

namespace outcrop::fuzz {
namespace {

using flatbuffers::FlatBufferBuilder;
using flatbuffers::Offset;
using Container = NpuModel::Container;
using Data = std::vector<uint8_t>;
template <typename Table>
using Tables = std::vector<Offset<Table>>;

constexpr size_t kHeaderSize = 64;

template <typename Element>
Data bytes_of(const std::vector<Element>& elements) {
  const auto* first = reinterpret_cast<const uint8_t*>(elements.data());
  return {first, first + elements.size() * sizeof(Element)};
}

void append(Data& bytes, const Data& more) { bytes.insert(bytes.end(), more.begin(), more.end()); }

std::string name_of_tensor(size_t index) { return "t" + std::to_string(index); }

class FileWriter {
 public:
  explicit FileWriter(const NpuModel& model)
      : model_(model), npu_(*find_npu_hardware(model.soc->npu_design)), tensors_(model.tensors) {
    builder_.ForceDefaults(true);  // A field that is left out cannot be mutated.
    for (const NpuModel::Node& node : model.nodes) {
      model.container == Container::kLoose ? add_loose_task(node) : add_linked_task(node);
    }
    // Every core has the same list.
    const std::vector<TaskRecord> list = records_;
    for (int more = model.soc->npu_cores * (model.soc->npu_cores + 1) / 2; more > 0; --more) {
      records_.insert(records_.end(), list.begin(), list.end());
    }
    if (model.container == Container::kLinked) {
      add_raw_tensor(file::TensorKind::Registers, bytes_of(words_));
      add_raw_tensor(file::TensorKind::Tasks, bytes_of(records_));
    }
  }

  Data payload() {
    return model_.container == Container::kCompact ? compact_payload() : full_payload();
  }

 private:
  void add_raw_tensor(file::TensorKind kind, Data data) {
    tensors_.push_back({kind});
    tensors_.back().data = std::move(data);
  }

  void add_loose_task(const NpuModel::Node& node) {
    std::vector<uint64_t> words;
    for (const Command word : node.words) {
      words.push_back(rknn::register_word({word.address, word.value})
                      << rknn::kRegisterAddressBits);
    }
    add_raw_tensor(file::TensorKind::TaskRegisters, bytes_of(words));
  }

  void add_linked_task(const NpuModel::Node& node) {
    const size_t first = words_.size();
    for (const Command word : node.words) {
      for (const auto& [address, tensor, offset] : node.relocations) {
        if (address == word.address) {
          sites_[tensor].push_back(uint64_t{words_.size()} << 32 | offset);
        }
      }
      words_.push_back(word);
    }
    TaskRecord record = close_task(words_, first, node.enable_mask, model_.soc->npu_cores > 1);
    record.node = static_cast<uint32_t>(records_.size());
    if (!records_.empty()) {
      link_tasks(words_, records_.back(), record, npu_, 0);
    }
    records_.push_back(record);
  }

  template <typename Builder>
  void describe(const NpuModel::Tensor& tensor, std::optional<Builder>& table) {
    const auto name = builder_.CreateString(name_of_tensor(&tensor - tensors_.data()));
    const auto list = [&](const Shape& sizes) {
      return builder_.CreateVector(std::vector<int32_t>(sizes.begin(), sizes.end()));
    };
    const auto shape = list(tensor.shape);
    const auto native_shape = list(tensor.native_shape);
    const auto scale = builder_.CreateVector(std::vector<float>{0.5F});
    const auto zero_point = list({1});
    table.emplace(builder_);
    table->add_name(name);
    table->add_kind(tensor.kind);
    table->add_element_type(tensor.type);
    table->add_layout(tensor.layout);
    table->add_shape(shape);
    table->add_native_shape(native_shape);
    table->add_scale(scale);
    table->add_zero_point(zero_point);
    table->add_offset(tensor.offset);
    table->add_size(tensor.size);
  }

  Offset<file::Tensor> full_tensor(const NpuModel::Tensor& tensor) {
    std::vector<uint32_t> starts;
    for (size_t stream = 0; stream < tensor.stream_count; ++stream) {
      starts.push_back(stream * tensor.data.size() / tensor.stream_count);
    }
    const auto offsets = builder_.CreateVector(starts);
    const auto sizes =
        builder_.CreateVector(std::vector<uint32_t>(starts.size(), kWeightStreamHeaderSize));
    std::optional<file::TensorBuilder> table;
    describe(tensor, table);
    table->add_blob(&tensor - tensors_.data());
    table->add_compression(starts.empty() ? 0 : 1);
    table->add_stream_offsets(offsets);
    table->add_stream_header_sizes(sizes);
    table->add_stream_sizes(sizes);
    table->add_preferred_memory(0);
    return table->Finish();
  }

  template <typename Builder>
  void describe(const NpuModel::Node& node, std::optional<Builder>& table) {
    const auto op = builder_.CreateString(node.op);
    const auto inputs = builder_.CreateVector(node.inputs);
    const auto outputs = builder_.CreateVector(&node.output, 1);
    const auto counts = builder_.CreateVector(std::vector<uint32_t>(6, 1));
    const std::vector<int32_t> kernel = {2, 2};
    const std::vector<int32_t> pads = {1, 1, 0, 0};
    const auto options =
        file::CreateMaxPoolOptionsDirect(builder_, "NOTSET", 0, nullptr, &kernel, &pads);
    table.emplace(builder_);
    table->add_op(op);
    table->add_target(file::Target::Npu);
    table->add_inputs(inputs);
    table->add_outputs(outputs);
    table->add_task_counts(counts);
    if (node.op == "MaxPool") {
      table->add_options_type(file::Options::MaxPoolOptions);
      table->add_options(options.Union());
    }
  }

  Offset<file::Node> full_node(const NpuModel::Node& node) {
    Tables<file::InlineTask> tasks;
    if (model_.container == Container::kLoose) {
      std::vector<file::InlineRelocation> relocations;
      for (const auto& [address, tensor, offset] : node.relocations) {
        relocations.emplace_back(address, tensor, offset, 0, 0, 0);
      }
      const size_t words = model_.tensors.size() + (&node - model_.nodes.data());
      tasks.push_back(
          file::CreateInlineTaskDirect(builder_, words, 0, 0, node.enable_mask, 0, &relocations));
    }
    const auto task_list = builder_.CreateVector(tasks);
    std::optional<file::NodeBuilder> table;
    describe(node, table);
    table->add_tasks(task_list);
    return table->Finish();
  }

  // It names the first words of the first task, whatever they are.
  Offset<void> input_patches() {
    const file::WordPatch patches[] = {{0, 0}, {0, 6}, {0, 7}, {0, 8}, {0, 9}, {0, 10}};
    const Tables<file::TaskPatches> tasks = {file::CreateTaskPatches(
        builder_, patches, patches + 1, patches + 2, patches + 3, patches + 4, patches + 5)};
    const auto input =
        file::CreateInputPatchesDirect(builder_, name_of_tensor(kPicture).c_str(), &tasks);
    return builder_.CreateVector(&input, 1).Union();
  }

  template <typename Builder, typename TensorTable, typename NodeTable>
  auto graph(const Tables<TensorTable>& tensors, const Tables<NodeTable>& nodes, int patch_slot) {
    Tables<file::Relocation> relocations;
    for (const auto& [tensor, sites] : sites_) {
      relocations.push_back(
          file::CreateRelocationDirect(builder_, name_of_tensor(tensor).c_str(), &sites));
    }
    const auto relocation_list = builder_.CreateVector(relocations);
    const auto tensor_list = builder_.CreateVector(tensors);
    const auto node_list = builder_.CreateVector(nodes);
    const auto inputs = builder_.CreateVector(std::vector<int32_t>{kPicture});
    const auto outputs = builder_.CreateVector(&model_.nodes.back().output, 1);
    const Offset<void> patches = input_patches();
    Builder table(builder_);
    table.add_tensors(tensor_list);
    table.add_nodes(node_list);
    table.add_inputs(inputs);
    table.add_outputs(outputs);
    table.add_relocations(relocation_list);
    builder_.AddOffset(flatbuffers::FieldIndexToOffset(patch_slot), patches);
    builder_.AddOffset(flatbuffers::FieldIndexToOffset(patch_slot + 1), patches);
    return table.Finish();
  }

  template <typename Root>
  Data finish(Offset<Root> root) {
    builder_.Finish(root, file::ModelIdentifier());
    return {builder_.GetBufferPointer(), builder_.GetBufferPointer() + builder_.GetSize()};
  }

  Data full_payload() {
    constexpr int kPatchSlot = 8;
    Tables<file::Blob> blobs;
    for (const NpuModel::Tensor& tensor : tensors_) {
      blobs.push_back(file::CreateBlobDirect(builder_, &tensor.data));
    }
    Tables<file::Graph> graphs;
    for (int set = 0; set < model_.shape_sets; ++set, tensors_[kPicture].shape[kRowAxis] += 1) {
      tensors_[kPicture].native_shape[kRowAxis] = tensors_[kPicture].shape[kRowAxis];
      Tables<file::Tensor> tensors;
      for (const NpuModel::Tensor& tensor : tensors_) {
        tensors.push_back(full_tensor(tensor));
      }
      Tables<file::Node> nodes;
      for (const NpuModel::Node& node : model_.nodes) {
        nodes.push_back(full_node(node));
      }
      graphs.push_back(graph<file::GraphBuilder>(tensors, nodes, kPatchSlot));
    }
    return finish(file::CreateModelDirect(
        builder_, 0, std::string(model_.soc->npu_design).c_str(), &graphs, nullptr, nullptr, 0, "",
        std::string(model_.soc->name).c_str(), "", "", R"({"t1": {"dtype": "int8"}})",
        R"({"t6": {"dtype": "float32"}})", "1",
        model_.shape_sets > 1 ? "dynamic_shape" : "static_shape", nullptr, nullptr, 0, &blobs));
  }

  Data compact_payload() {
    constexpr int kPatchSlot = 6;
    Data weights;
    Tables<file::CompactTensor> tensors;
    for (const NpuModel::Tensor& tensor : tensors_) {
      std::optional<file::CompactTensorBuilder> table;
      describe(tensor, table);
      tensors.push_back(table->Finish());
      append(weights, tensor.data);
    }
    Tables<file::CompactNode> nodes;
    for (const NpuModel::Node& node : model_.nodes) {
      std::optional<file::CompactNodeBuilder> table;
      describe(node, table);
      nodes.push_back(table->Finish());
    }
    const Tables<file::CompactGraph> graphs = {
        graph<file::CompactGraphBuilder>(tensors, nodes, kPatchSlot)};
    const Data flatbuffer = finish(
        file::CreateCompactModelDirect(builder_, 0, std::string(model_.soc->npu_design).c_str(),
                                       &graphs, "", 0, "", std::string(model_.soc->name).c_str()));
    const Data areas[] = {bytes_of(records_), bytes_of(words_), weights, flatbuffer};
    const std::vector<size_t> sizes = {
        flatbuffer.size(), areas[0].size(), records_.size(), areas[1].size(), 0, weights.size()};
    Data payload = bytes_of(std::vector<uint32_t>(sizes.begin(), sizes.end()));
    payload.resize(kHeaderSize);
    for (const Data& area : areas) {
      append(payload, area);
    }
    return payload;
  }

  const NpuModel& model_;
  const NpuHardware& npu_;
  std::vector<NpuModel::Tensor> tensors_;  // With those that hold the commands.
  std::vector<Command> words_;
  std::vector<TaskRecord> records_;
  std::map<int32_t, std::vector<uint64_t>> sites_;  // By tensor.
  FlatBufferBuilder builder_;
};

}  // namespace

std::vector<uint8_t> NpuModel::finish() const {
  const Data payload = FileWriter(*this).payload();
  Data bytes = {'R', 'K', 'N', 'N', 0, 0, 0, 0};
  append(bytes, bytes_of(std::vector<uint64_t>{static_cast<uint64_t>(container), payload.size()}));
  bytes.resize(kHeaderSize);
  append(bytes, payload);
  append(bytes, Data(sizeof(uint64_t)));  // An empty description.
  return bytes;
}

}  // namespace outcrop::fuzz
