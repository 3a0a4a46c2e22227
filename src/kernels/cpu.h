#pragma once

#include <memory>

#include "base/status.h"
#include "base/thread_pool.h"
#include "kernels/kernels.h"

namespace outcrop {

// What work on the CPU runs with.
struct Cpu {
  const kernels::Kernels* kernels = nullptr;
  std::shared_ptr<ThreadPool> threads;

  // As RKNN_ISA and RKNN_THREADS ask.
  static Result<Cpu> from_environment();
};

}  // namespace outcrop
