#pragma once

#include "matmul/engine.h"
#include "matmul/npu_stream.h"
#include "npu_driver/window.h"

namespace outcrop::matmul {

// It grows to what the largest product needs.
struct NpuWorkspace {
  npu_driver::Window commands;
  npu_driver::Window tasks;
  // For the matrices that the NPU cannot use where they are.
  npu_driver::Window a;
  npu_driver::Window b;
  npu_driver::Window sums;
  NpuStream stream;
};

// The NPU forms all sums. The CPU adds up segments, and changes layouts, types and scales.
Status multiply_on_npu(const Work& work, npu_driver::Device& device, int domain,
                       NpuWorkspace& workspace);

}  // namespace outcrop::matmul
