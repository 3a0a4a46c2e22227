// Which buffer holds each of the NPU's tensors, and which words point into each buffer.
#pragma once

#include <vector>

#include "model/graph.h"
#include "model/npu_program.h"

namespace outcrop::npu_driver {

// A buffer of a context. One for each input follows these, and then one for each output.
enum Area : size_t { kWeights, kHelpers, kCommands, kInternal, kNpuBuffer, kFirstPort };

struct Place {
  size_t area = kInternal;
  int64_t offset = 0;
};

struct MemoryMap {
  enum class Constants {
    kAsInFile,  // As the vendor's runtime lays them out, with room for one set of commands.
    // Only those that tasks read. The helpers lie apart, so the weights have the size that the API
    // reports.
    kPacked,
  };

  struct Pointer {
    uint32_t word = 0;
    uint32_t offset = 0;  // From the start of the area.
  };

  struct Contents {
    int64_t size = 0;
    std::vector<Pointer> pointers;
  };

  MemoryMap(const NpuProgram& program, const Graph& graph, Constants layout);

  std::vector<Place> places;  // By the program's tensor.
  std::vector<Contents> areas;
  std::vector<size_t> constants;  // The tensors to copy to kWeights and kHelpers.
};

}  // namespace outcrop::npu_driver
