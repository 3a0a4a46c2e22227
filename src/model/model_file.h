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
#include "model/graph.h"

namespace outcrop {

// The `toolkit` field of the files that our test writer makes. They hold only the registers that
// the reader lifts, so no NPU can run them.
inline constexpr std::string_view kEmulatorOnlyToolkit = "outcrop test writer (emulator only)";

enum class ModelFormat { kRknn, kOnnx };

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
  bool is_dynamic = false;
  // Bytes of the NPU's memory for constants, and for the tensors between its layers.
  int64_t weight_size = 0;
  int64_t internal_size = 0;

  bool is_emulator_only() const {
    return format == ModelFormat::kOnnx || toolkit == kEmulatorOnlyToolkit;
  }
};

// A file's bytes, on a multiple of 8, with whatever keeps them alive.
struct FileBytes {
  Bytes bytes;
  std::shared_ptr<const void> owner;  // Null if the caller of the API has promised to.
  std::string path;                   // Empty if the bytes came from memory.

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
  Graph graph;  // Of a dynamic model, that for its first set of shapes.
  GraphOrigin origin = {};
};

// The bytes of a file, or of a range of it, with its path.
Result<FileBytes> read_model_bytes(const std::string& path, FileRange range = {});

// Verifies every offset, so the bytes may be anything. An error says what kind of file it is
// instead. A constant that the file was built without comes from `donor`, by its name.
Result<ModelFile> read_model_file(FileBytes contents, const ModelFile* donor = nullptr);

bool is_encrypted_model(Bytes bytes);

}  // namespace outcrop
