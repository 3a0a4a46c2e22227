// The register commands for one piece of a product. To the NPU that is a 1x1 convolution: K
// channels, a kernel for each column, and the rows as one line of pixels.
#pragma once

#include <vector>

#include "matmul/product.h"
#include "soc/npu_commands.h"

namespace outcrop::matmul {

struct NpuTask {
  Element element = Element::kInt8;  // Of A and B.
  int64_t rows = 0;
  int64_t depth = 0;
  int64_t columns = 0;
  int64_t pitch = 0;  // The rows of all of A and C.
  int core = 0;
  // Of its first elements in native A, B and C.
  uint32_t a_address = 0;
  uint32_t b_address = 0;
  uint32_t c_address = 0;

  int64_t row_bytes() const { return bytes_of(depth, element); }
};

// What fits the NPU's buffer at once.
struct NpuTaskLimits {
  int64_t rows = 0;
  int64_t columns = 0;
};

NpuTaskLimits find_task_limits(const Product& product, int64_t depth);

// Appends every register of the blocks that it starts. The result is its enable mask.
uint32_t write_task(MatmulCommands design, const NpuTask& task, std::vector<Command>& words);

}  // namespace outcrop::matmul
