#include "model/rknn/tables.h"

#include <algorithm>
#include <utility>

#include "base/environment.h"
#include "model/demands.h"
#include "model/npu_program.h"
#include "model/rknn/documents.h"
#include "model/rknn/flatbuffer_values.h"
#include "model/rknn/options.h"
#include "model/rknn/unfolded_size.h"

namespace outcrop::rknn {
namespace {

// Tiled weights have the longest: six numbers for each of a few kinds of tile.
constexpr size_t kLongestNativeShape = 96;

template <typename... Args>
Status damaged(Status::Format<Args...> format, Args&&... args) {
  return Status::invalid_model("the model is damaged: {}; copy or convert it again",
                               fmt::format(format, std::forward<Args>(args)...));
}

template <typename Root>
Result<const Root*> verified_root(Bytes flatbuffer, limits::Allowance& allowance) {
  if (flatbuffer.size() >= int64_t{FLATBUFFERS_MAX_BUFFER_SIZE} ||
      reinterpret_cast<uintptr_t>(flatbuffer.data()) % alignof(uint32_t) != 0) {
    return damaged("its FlatBuffer is too large or not aligned");
  }
  flatbuffers::Verifier verifier = verifier_of(flatbuffer);
  if (!verifier.VerifyBuffer<Root>(file::ModelIdentifier())) {
    return damaged("its FlatBuffer does not verify");
  }
  const Root* root = flatbuffers::GetRoot<Root>(flatbuffer.data());
  if (tables_of(root->graphs()).empty()) {
    return damaged("it has no graph");
  }
  const auto size_of_list = [](const auto* list) { return list == nullptr ? 0 : list->size(); };
  for (const auto* graph : tables_of(root->graphs())) {
    RETURN_IF_ERROR(check_counts(size_of_list(graph->nodes()), size_of_list(graph->tensors()),
                                 size_of_list(graph->inputs()), size_of_list(graph->outputs())));
  }
  RETURN_IF_ERROR(allowance.spend(unfolded_size(root, *Root::MiniReflectTypeTable())));
  return root;
}

// ---- What the tables of both containers have in common

template <typename ModelTable>
ModelInfo read_info(const ModelTable& model, const Container& container) {
  ModelInfo info;
  info.container_version = container.version;
  info.toolkit = text_of(model.toolkit());
  info.compiler_version = model.compiler_version();
  info.soc = text_of(model.soc());
  info.npu_design = text_of(model.npu());
  info.source_framework = text_of(model.source_framework());
  info.custom_string = text_of(model.custom_string());
  return info;
}

template <typename TensorTable>
Result<FileTensor> read_tensor(const TensorTable& table) {
  FileTensor tensor;
  tensor.name = text_of(table.name());
  tensor.element_type = table.element_type();
  tensor.layout = table.layout();
  tensor.kind = table.kind();
  tensor.shape = list_of<int64_t>(table.shape());
  tensor.native_shape = list_of<int64_t>(table.native_shape());
  tensor.scale = list_of<float>(table.scale());
  tensor.zero_point = list_of<int32_t>(table.zero_point());
  tensor.size = table.size();
  tensor.offset = table.offset();
  if (tensor.shape.size() > kMaxRank || !is_within(tensor.shape, limits::kLargestTensor)) {
    tensor.shape.resize(std::min(tensor.shape.size(), kMaxRank + 1));
    return damaged("tensor '{}' has the shape {}", tensor.name, to_string(tensor.shape));
  }
  if (tensor.native_shape.size() > kLongestNativeShape) {
    return damaged("tensor '{}' has {} native axes", tensor.name, tensor.native_shape.size());
  }
  return tensor;
}

// For a file that the toolkit built with remove_weight.
void borrow_missing_data(const File* donor, FileTensor& tensor, File& file) {
  if (donor == nullptr || !tensor.is_constant() || !tensor.data.empty()) {
    return;
  }
  for (const FileTensor& namesake : donor->tensors) {
    if (namesake.name == tensor.name && namesake.native_shape == tensor.native_shape &&
        namesake.element_type == tensor.element_type && !namesake.data.empty()) {
      tensor.data = namesake.data;
      file.has_borrowed_weights = true;
      return;
    }
  }
}

// As the vendor's runtime counts them.
void measure_memory(File& file) {
  ModelInfo& info = file.info;
  for (const FileTensor& tensor : file.tensors) {
    if (tensor.is_constant()) {
      info.weight_size += round_up(tensor.data.size(), kNpuAlignment);
    } else if (tensor.kind >= file::TensorKind::Input &&
               tensor.kind <= file::TensorKind::Internal) {
      info.internal_size = std::max(info.internal_size, tensor.offset + tensor.size);
    }
  }
}

Result<std::vector<int32_t>> read_indices(const flatbuffers::Vector<int32_t>* vector,
                                          const File& file) {
  std::vector<int32_t> indices = list_of<int32_t>(vector);
  for (int32_t& index : indices) {
    if (index < -1 || index >= static_cast<int64_t>(file.tensors.size()) || file.tensors.empty()) {
      return damaged("it refers to tensor {} of {}", index, file.tensors.size());
    }
    index = std::max(index, 0);
  }
  return indices;
}

template <typename NodeTable>
Result<FileNode> read_node(const NodeTable& table, const File& file) {
  FileNode node;
  node.number = file.nodes.size();
  node.op = node.source_op = text_of(table.op());
  node.name = text_of(table.name());
  node.is_for_npu = table.target() == file::Target::Npu;
  ASSIGN_OR_RETURN(node.inputs, read_indices(table.inputs(), file));
  ASSIGN_OR_RETURN(node.outputs, read_indices(table.outputs(), file));
  read_options(table.options_type(), table.options(), node.attributes);
  node.problem = read_bson_attributes(bytes_of(table.attributes()), node.attributes);
  return node;
}

void read_relocations(const std::vector<const file::Relocation*>& relocations, File& file) {
  std::map<std::string_view, Bytes> constants;
  for (const FileTensor& tensor : file.tensors) {
    if (!tensor.data.empty()) {
      constants.emplace(tensor.name, tensor.data);
    }
  }
  for (const file::Relocation* relocation : relocations) {
    const auto constant = constants.find(text_of(relocation->tensor_name()));
    if (constant == constants.end()) {
      continue;
    }
    for (const RelocationSite site : list_of<RelocationSite>(relocation->sites())) {
      if (constant->second.holds(site.offset, 0)) {
        file.constants_of_words.emplace(site.word, constant->second.from(site.offset));
      }
    }
  }
}

// The tensors have been read.
template <typename GraphTable>
Status read_graph(const GraphTable& graph, File& file) {
  for (const auto* table : tables_of(graph.nodes())) {
    ASSIGN_OR_RETURN(FileNode node, read_node(*table, file));
    file.nodes.push_back(std::move(node));
  }
  ASSIGN_OR_RETURN(file.inputs, read_indices(graph.inputs(), file));
  ASSIGN_OR_RETURN(file.outputs, read_indices(graph.outputs(), file));
  for (const file::Normalization* table : tables_of(graph.normalizations())) {
    file.normalizations.push_back({list_of<float>(table->mean()), list_of<float>(table->std())});
  }
  read_relocations(tables_of(graph.relocations()), file);
  measure_memory(file);
  return Status::ok();
}

Status attach_task_list(Bytes tasks, Bytes registers, File& file) {
  file.task_records = tasks;
  file.registers = registers;
  for (int64_t number = 0; number < tasks.size() / kTaskRecordSize; ++number) {
    const auto record = tasks.element<TaskRecord>(number);
    // Only the low half is a position. The driver adds the buffer's address to it.
    const int64_t position = static_cast<uint32_t>(record.byte_position);
    const int64_t size = record.word_count * kCommandSize;
    if (record.node >= file.nodes.size() || !registers.holds(position, size)) {
      return damaged("task {} lies outside its nodes or registers", number);
    }
    file.nodes[record.node].tasks.push_back(
        {record.enable_mask, registers.part(position, size), false, position / kCommandSize});
  }
  return Status::ok();
}

// Many tensors can name one blob, many tasks the same words, and many nodes one tensor. Later steps
// copy or go through each of them.
Status spend_on_references(File& file) {
  for (const FileTensor& tensor : file.tensors) {
    RETURN_IF_ERROR(file.allowance.spend(tensor.data.size()));
  }
  for (const FileNode& node : file.nodes) {
    for (const Task& task : node.tasks) {
      RETURN_IF_ERROR(file.allowance.spend(task.words.size()));
    }
    for (const std::vector<int32_t>* indices : {&node.inputs, &node.outputs}) {
      for (const int32_t index : *indices) {
        const FileTensor& tensor = file.tensors[index];
        RETURN_IF_ERROR(file.allowance.spend(
            static_cast<int64_t>(node.name.size() + tensor.name.size() + tensor.scale.size() +
                                 tensor.zero_point.size() + tensor.streams.size())));
      }
    }
  }
  return Status::ok();
}

// ---- Containers 1 to 6

Status read_streams(const file::Tensor& table, FileTensor& tensor) {
  tensor.compression = table.compression();
  const auto offsets = list_of<int64_t>(table.stream_offsets());
  const auto header_sizes = list_of<int64_t>(table.stream_header_sizes());
  const auto sizes = list_of<int64_t>(table.stream_sizes());
  for (size_t i = 0; tensor.compression != 0 && i < offsets.size(); ++i) {
    if (i >= header_sizes.size() || i >= sizes.size() ||
        !tensor.data.holds(offsets[i], header_sizes[i] + sizes[i])) {
      return damaged("stream {} of tensor '{}' lies outside its data", i, tensor.name);
    }
    tensor.streams.push_back({tensor.data.part(offsets[i], header_sizes[i]),
                              tensor.data.part(offsets[i] + header_sizes[i], sizes[i])});
  }
  return Status::ok();
}

std::vector<const file::Blob*> blobs_of(const file::Model& model) {
  const std::vector<const file::Blob*> blobs = tables_of(model.blobs());
  return blobs.empty() ? tables_of(model.early_blobs()) : blobs;
}

Status read_tensors(const file::Model& model, const file::Graph& graph, const File* donor,
                    File& file) {
  constexpr int kNpuBuffer = 2;
  const std::vector<const file::Blob*> blobs = blobs_of(model);
  for (const file::Tensor* table : tables_of(graph.tensors())) {
    ASSIGN_OR_RETURN(FileTensor tensor, read_tensor(*table));
    if (table->blob() >= blobs.size()) {
      return damaged("tensor '{}' is in blob {} of {}", tensor.name, table->blob(), blobs.size());
    }
    tensor.prefers_npu_buffer = table->preferred_memory() == kNpuBuffer;
    tensor.blob = table->blob();
    tensor.data = bytes_of(blobs[table->blob()]->bytes());
    borrow_missing_data(donor, tensor, file);
    RETURN_IF_ERROR(read_streams(*table, tensor));
    file.tensors.push_back(std::move(tensor));
  }
  return Status::ok();
}

Status attach_inline_tasks(const file::Node& table, const File& file, FileNode& node) {
  for (const file::InlineTask* task : tables_of(table.tasks())) {
    if (std::max(task->registers_tensor(), task->lookup_table_tensor()) >= file.tensors.size()) {
      return damaged("a task of node '{}' refers to a missing tensor", node.name);
    }
    if (task->lookup_table_tensor() != 0) {
      node.tasks.push_back({npu_block::kPipeline | npu_block::kPipelineReader,
                            file.tensors[task->lookup_table_tensor()].data, true});
    }
    node.tasks.push_back({task->enable_mask(), file.tensors[task->registers_tensor()].data, true});
  }
  return Status::ok();
}

Bytes data_of_kind(const File& file, file::TensorKind kind) {
  const auto tensor = std::find_if(file.tensors.begin(), file.tensors.end(),
                                   [&](const FileTensor& each) { return each.kind == kind; });
  return tensor == file.tensors.end() ? Bytes() : tensor->data;
}

// Notes each graph's inputs, and the memory that the largest needs.
Status list_shape_sets(const file::Model& model, File& file) {
  constexpr size_t kMostSets = RKNN_MAX_DYNAMIC_SHAPE_NUM;
  ModelInfo& info = file.info;
  if (model.graphs()->size() > kMostSets) {
    return damaged("it has {} sets of shapes, and the API allows {}", model.graphs()->size(),
                   kMostSets);
  }
  for (const file::Graph* graph : tables_of(model.graphs())) {
    File other;
    RETURN_IF_ERROR(read_tensors(model, *graph, nullptr, other));
    ASSIGN_OR_RETURN(const std::vector<int32_t> inputs, read_indices(graph->inputs(), other));
    if (inputs.size() != file.inputs.size() ||
        list_of<int32_t>(graph->outputs()).size() != file.outputs.size()) {
      return damaged("its sets of shapes have different inputs or outputs");
    }
    InputShapes& shapes = info.shape_sets.emplace_back();
    for (const int32_t index : inputs) {
      Shape& shape = shapes.emplace_back(other.tensors[index].shape);
      if (!shape.empty()) {
        shape[kBatchAxis] *= info.batch_size;
      }
    }
    measure_memory(other);
    info.weight_size = std::max(info.weight_size, other.info.weight_size);
    info.internal_size = std::max(info.internal_size, other.info.internal_size);
  }
  for (const file::Blob* blob : blobs_of(model)) {
    file.shared_blobs.push_back(bytes_of(blob->bytes()));
  }
  return Status::ok();
}

Status read_full(const Container& container, const File* donor, size_t shape_set, File& file) {
  ASSIGN_OR_RETURN(const file::Model* model,
                   verified_root<file::Model>(container.flatbuffer, file.allowance));
  file.info = read_info(*model, container);
  file.info.is_dynamic = text_of(model->shape_mode()) == "dynamic_shape";
  const std::string batch_text = text_of(model->batch_size());
  const int batch_size = batch_text.empty() ? 1 : parse_integer(batch_text).value_or(-1);
  if (batch_size < 0 || batch_size > limits::kLargestBatch) {
    return damaged("its batch size is '{}', not a number up to {}", batch_text,
                   limits::kLargestBatch);
  }
  file.info.batch_size = std::max(batch_size, 1);
  ASSIGN_OR_RETURN(file.input_types, read_port_types(text_of(model->input_formats())));
  ASSIGN_OR_RETURN(file.output_types, read_port_types(text_of(model->output_formats())));

  file.info.shape_set = shape_set;
  const file::Graph& graph = *model->graphs()->Get(shape_set);
  file.graph = &graph;
  RETURN_IF_ERROR(read_tensors(*model, graph, donor, file));
  RETURN_IF_ERROR(read_graph(graph, file));
  const std::vector<const file::Node*> nodes = tables_of(graph.nodes());
  for (size_t i = 0; i < nodes.size(); ++i) {
    RETURN_IF_ERROR(attach_inline_tasks(*nodes[i], file, file.nodes[i]));
  }
  RETURN_IF_ERROR(attach_task_list(data_of_kind(file, file::TensorKind::Tasks),
                                   data_of_kind(file, file::TensorKind::Registers), file));
  return file.info.is_dynamic ? list_shape_sets(*model, file) : Status::ok();
}

// ---- The compact container

Status read_compact(const Container& container, const File* donor, File& file) {
  ASSIGN_OR_RETURN(const file::CompactModel* model,
                   verified_root<file::CompactModel>(container.flatbuffer, file.allowance));
  file.info = read_info(*model, container);
  const file::CompactGraph& graph = *model->graphs()->Get(0);
  file.compact_graph = &graph;
  for (const file::CompactTensor* table : tables_of(graph.tensors())) {
    ASSIGN_OR_RETURN(FileTensor tensor, read_tensor(*table));
    const bool is_stored = tensor.is_constant() || tensor.kind == file::TensorKind::HelperWeight;
    if (is_stored && !container.weights.empty()) {
      if (!container.weights.holds(tensor.offset, tensor.size)) {
        return damaged("tensor '{}' lies outside the weights", tensor.name);
      }
      tensor.data = container.weights.part(tensor.offset, tensor.size);
    }
    borrow_missing_data(donor, tensor, file);
    file.tensors.push_back(std::move(tensor));
  }
  RETURN_IF_ERROR(read_graph(graph, file));
  return attach_task_list(container.tasks, container.registers, file);
}

}  // namespace

Result<File> read_tables(const Container& container, const File* donor, size_t shape_set) {
  File file;
  file.allowance.add_file_bytes(container.size + (donor == nullptr ? 0 : donor->info.weight_size));
  RETURN_IF_ERROR(container.is_compact ? read_compact(container, donor, file)
                                       : read_full(container, donor, shape_set, file));
  RETURN_IF_ERROR(spend_on_references(file));
  return file;
}

}  // namespace outcrop::rknn
