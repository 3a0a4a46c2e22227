#pragma once

#include "matmul/engine.h"

namespace outcrop::matmul {

// It reads RKNN_ISA and RKNN_THREADS at its first run, so that making it costs nothing.
std::shared_ptr<Engine> make_cpu_engine();

}  // namespace outcrop::matmul
