// Opening a model file.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/aligned_buffer.h"
#include "base/status.h"
#include "model/graph.h"

namespace outcrop {

// The `toolkit` field of the files that our test writer makes. They hold only the registers that
// the reader lifts, so no NPU can run them.
inline constexpr std::string_view kEmulatorOnlyToolkit = "outcrop test writer (emulator only)";

struct ModelInfo {
  uint64_t container_version = 0;
  std::string toolkit;
  std::string soc;
  std::string npu_design;
  std::string source_framework;
  std::string custom_string;
  int64_t batch_size = 1;  // The graph is for one sample, and runs once for each.
  bool is_dynamic = false;

  bool is_emulator_only() const { return toolkit == kEmulatorOnlyToolkit; }
};

struct ModelFile {
  AlignedBuffer bytes;  // The graph's convolutions read their weights from here.
  ModelInfo info;
  Graph graph;  // Of a dynamic model, that for its first set of shapes.

  // Frees the bytes. The graph stays, without its convolutions' weights.
  void drop_weights();
};

// Verifies every offset, so `bytes` may be anything. An error says what kind of file it is instead.
Result<ModelFile> read_model_file(AlignedBuffer bytes);

bool is_encrypted_model(Bytes bytes);

}  // namespace outcrop
