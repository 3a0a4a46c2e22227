// Which SoC a matmul context stands for, and what computes its products.
#pragma once

#include <memory>

#include "matmul/engine.h"

namespace outcrop {

struct MatmulTarget {
  const SocInfo* soc = nullptr;
  std::shared_ptr<matmul::Engine> engine;
};

// RKNN_SOC, or else the board's, or else RK3588.
Result<const SocInfo*> find_matmul_soc();

// Contexts share an engine, as long as one lives and the environment stays the same.
Result<MatmulTarget> open_matmul_target();

}  // namespace outcrop
