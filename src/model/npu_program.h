// A model's register commands, in one form for all containers. Every index has been checked.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/bytes.h"
#include "model/graph.h"
#include "soc/npu_commands.h"
#include "soc/npu_hardware.h"
#include "soc/soc.h"

namespace outcrop {

// Constants and tasks start on a multiple of this.
inline constexpr int64_t kNpuAlignment = 64;

// The NPU has tensors that the graph lacks, such as tiled weights and scratch memory.
struct NpuTensor {
  enum class Kind {
    kActivation,
    kWeight,  // It counts towards the size of the weights that the API reports.
    kHelper,  // Any other constant.
  };

  Kind kind = Kind::kActivation;
  int64_t offset = 0;  // In the internal memory, or among all constants.
  int64_t size = 0;
  Bytes data;
  bool is_blocked = false;
  bool prefers_npu_buffer = false;
};

// A word whose value is an address.
struct AddressSite {
  static constexpr int32_t kCommands = -1;

  uint32_t word = 0;
  int32_t tensor = kCommands;
  uint32_t offset = 0;
};

struct TaskRange {
  uint32_t first = 0;
  uint32_t count = 0;

  uint32_t end() const { return first + count; }
};

// A node's tasks in each of the file's programs.
struct NodeTasks {
  // By core, for one that works alone.
  std::array<TaskRange, kMostNpuCores> alone;
  // By core, for two and for three together. A node that is not split has tasks for the first only.
  std::array<TaskRange, kMostNpuCores> two_cores;
  std::array<TaskRange, kMostNpuCores> three_cores;

  bool loads_table = false;
  // Tasks that only the vendor's runtime needs may lie between it and the node before.
  bool follows_port = false;
  // It is a later link of a chain, whose first link has all tasks.
  bool continues_chain = false;
};

// The words of one task that depend on how an input of pixels is given.
struct PixelReader {
  size_t input = 0;
  std::vector<uint32_t> words;
};

struct NpuProgram {
  const NpuHardware* npu = nullptr;
  std::vector<Command> words;
  std::vector<TaskRecord> tasks;  // Their positions count from the first word.
  std::vector<AddressSite> sites;
  std::vector<PixelReader> pixel_readers;
  std::vector<NpuTensor> tensors;
  // The place that the commands have among the constants, in container 6.
  std::optional<int64_t> commands_offset;

  std::vector<NodeTasks> nodes;                        // By the graph's node.
  std::vector<std::optional<int32_t>> tensor_indices;  // By TensorId.
};

}  // namespace outcrop
