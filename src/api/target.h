// Which SoC a model runs as, and on which backend.
#pragma once

#include <string>

#include "base/status.h"
#include "model/model_file.h"
#include "soc/soc.h"

namespace outcrop {

// The machine, and what the user asked of it.
struct Host {
  const SocInfo* board = nullptr;  // Null on a PC.
  std::string backend;             // RKNN_BACKEND
  std::string soc;                 // RKNN_SOC

  static Host detect();
};

// The SoC that the emulator stands for, or the reason why the model may not run here.
Result<const SocInfo*> choose_target(const Host& host, const ModelInfo& model);

}  // namespace outcrop
