#pragma once

#include "core/executor.h"

namespace outcrop {

// Writes each input and each layer's results as a .npy file, as RKNN_DUMP_DIR and RKNN_DUMP_QUANT
// say. The model has been planned layer by layer, and `executor` has run it.
Status dump_layers(const Model& model, const Executor& executor);

}  // namespace outcrop
