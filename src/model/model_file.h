// Opening a model file.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "base/aligned_buffer.h"
#include "base/file.h"
#include "base/status.h"
#include "model/compiled_file.h"
#include "model/external_data.h"
#include "model/graph.h"
#include "model/ports.h"

namespace outcrop {

// The `toolkit` field of the files that our test writer makes. They hold only the registers that
// the reader lifts, so no NPU can run them.
inline constexpr std::string_view kEmulatorOnlyToolkit = "outcrop test writer (emulator only)";

// A processor is a program's own code. It has inputs and outputs, but no nodes and no file.
enum class ModelFormat { kRknn, kOnnx, kProcessor };

struct ModelInfo {
  ModelFormat format = ModelFormat::kRknn;
  uint64_t container_version = 0;
  std::string toolkit;
  int compiler_version = 0;  // Such as 20302 for 2.3.2.
  std::string soc;
  std::string npu_design;
  std::string source_framework;
  std::string custom_string;
  int64_t batch_size = 1;  // The graph is for one sample, and runs once for each.
  // A dynamic .rknn file has a graph for each of these, and `shape_set` is the one that was read.
  bool is_dynamic = false;
  std::vector<InputShapes> shape_sets;
  size_t shape_set = 0;
  // Empty for a .rknn file.
  DeclaredPorts declared;
  // It has free axes beyond the batch. So the graph has no nodes, and sizes of 1 stand in.
  bool awaits_shapes = false;
  // Bytes of the NPU's memory for constants, and for the tensors between its layers.
  int64_t weight_size = 0;
  int64_t internal_size = 0;

  bool takes_other_shapes() const { return is_dynamic || declared.has_free_input(); }
  bool is_emulator_only() const {
    return format != ModelFormat::kRknn || toolkit == kEmulatorOnlyToolkit;
  }
};

// A file's bytes, on a multiple of 8, with whatever keeps them alive.
struct FileBytes {
  Bytes bytes;
  std::shared_ptr<const void> owner;       // Null if the caller of the API has promised to.
  std::string path;                        // Empty if the bytes came from memory.
  std::shared_ptr<ExternalData> external;  // Null means the files beside `path`.

  FileBytes() = default;
  FileBytes(Bytes bytes, std::shared_ptr<const void> owner)
      : bytes(bytes), owner(std::move(owner)) {}
  FileBytes(AlignedBuffer buffer)
      : bytes(buffer.bytes()), owner(std::make_shared<AlignedBuffer>(std::move(buffer))) {}
};

// For each tensor and node of a graph, its index in the .rknn file.
struct GraphOrigin {
  std::vector<int32_t> tensors;
  std::vector<size_t> nodes;
};

struct ModelFile {
  FileBytes contents;
  FileBytes weights;  // The file that the graph reads its weights from: as a rule, the same.
  ModelInfo info;
  Graph graph;  // For one set of shapes.
  GraphOrigin origin = {};
  std::shared_ptr<const StoredLayers> stored = {};  // If it came from a compiled file.

  bool borrows_weights() const { return weights.bytes.data() != contents.bytes.data(); }
};

// The bytes of a file, or of a range of it, with its path.
Result<FileBytes> read_model_bytes(const std::string& path, FileRange range = {});

// Verifies every offset, so the bytes may be anything. An error says what kind of file it is
// instead. A constant that the file was built without comes from `donor`, by its name.
Result<ModelFile> read_model_file(FileBytes contents, const ModelFile* donor = nullptr);

// The same model with inputs of these shapes, or as it was first read if there are none. An error
// names the shapes that it takes.
Result<ModelFile> read_for_shapes(const ModelFile& model, const InputShapes& shapes);

// What a model without NPU commands tells of itself. An RK3588 answers its queries.
ModelInfo describe_foreign_model(ModelFormat format);

bool is_encrypted_model(Bytes bytes);

}  // namespace outcrop
