#pragma once

#include "base/aligned_buffer.h"
#include "base/thread_pool.h"
#include "matmul/finisher.h"

namespace outcrop::matmul {

// It grows to what the largest product needs.
struct CpuWorkspace {
  AlignedBuffer a;
  AlignedBuffer threads;
};

// Reads B straight from its native layout, once for every 512 rows of A.
void multiply_on_cpu(const Product& product, const Quantization& quantization, Operands operands,
                     const kernels::MatmulKernels& kernels, ThreadPool& threads,
                     CpuWorkspace& workspace);

}  // namespace outcrop::matmul
