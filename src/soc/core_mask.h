// Which choices of NPU cores a SoC takes.
#pragma once

#include "base/status.h"
#include "soc/soc.h"

namespace outcrop {

// A bit for each core, or 0 for any one. `mask` is any number that a program passed as an
// rknn_core_mask, and `compiler_version` is the model's, or 0 if it has none.
Result<int> resolve_core_mask(const SocInfo& soc, int mask, int compiler_version);

Status check_batch_core_count(int count);

}  // namespace outcrop
