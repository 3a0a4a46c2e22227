// What a .rknn file says, in one form for all containers. Every index and range has been checked.
// The views point into the file's bytes.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/limits.h"
#include "base/shape.h"
#include "model/attributes.h"
#include "model/model_file.h"
#include "model/rknn/task.h"
#include "rknn_generated.h"
#include "soc/weight_compression.h"

namespace outcrop::rknn {

struct FileTensor {
  std::string name;
  file::ElementType element_type{};
  file::Layout layout{};
  file::TensorKind kind{};
  Shape shape;
  Shape native_shape;
  std::vector<float> scale;
  std::vector<int32_t> zero_point;
  int64_t size = 0;
  int64_t offset = 0;  // In the NPU's internal memory, or in the compact container's weights.
  bool prefers_npu_buffer = false;
  Bytes data;
  size_t blob = 0;
  uint32_t compression = 0;
  std::vector<CompressedStream> streams;

  bool is_constant() const {
    return kind == file::TensorKind::Weight || kind == file::TensorKind::Constant;
  }
};

struct FileNode {
  size_t number = 0;  // Among the file's nodes. The links of a chain share it, and `source_op`.
  std::string source_op;
  std::string op;
  std::string name;
  bool is_for_npu = false;
  std::vector<int32_t> inputs;  // Indices of tensors. 0 stands for none.
  std::vector<int32_t> outputs;
  Attributes attributes;
  Status problem = Status::ok();
  std::vector<Task> tasks;

  // These only convert between the caller's layout and the NPU's.
  bool is_port() const { return op == "InputOperator" || op == "OutputOperator"; }
};

struct Normalization {
  std::vector<float> mean;
  std::vector<float> deviation;
};

struct File {
  ModelInfo info;
  bool has_borrowed_weights = false;
  limits::Allowance allowance;  // What its tables have left of it.
  // The verified table that all this came from. The other one is null.
  const file::Graph* graph = nullptr;
  const file::CompactGraph* compact_graph = nullptr;
  // Empty in containers 1 to 4.
  Bytes task_records;
  Bytes registers;
  // In a dynamic file: the constants of all its graphs.
  std::vector<Bytes> shared_blobs;
  std::vector<FileTensor> tensors;
  std::vector<FileNode> nodes;
  std::vector<int32_t> inputs;
  std::vector<int32_t> outputs;
  std::vector<Normalization> normalizations;
  // By tensor name: the type that the API reports, where the file names one.
  std::map<std::string, std::string> input_types;
  std::map<std::string, std::string> output_types;
  // By the index of a register word: the constant bytes whose address it holds.
  std::map<int64_t, Bytes> constants_of_words;
  // For the tasks that split_chains() puts together.
  std::vector<std::vector<uint64_t>> made_up_words;
};

}  // namespace outcrop::rknn
