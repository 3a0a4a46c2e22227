// Which choices of NPU cores a SoC takes.
#pragma once

#include "base/status.h"
#include "soc/soc.h"

namespace outcrop {

// `mask` is any number that a program passed as an rknn_core_mask.
Status check_core_mask(const SocInfo& soc, int mask);

Status check_batch_core_count(int count);

}  // namespace outcrop
