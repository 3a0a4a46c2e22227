#include "soc/core_mask.h"

#include <algorithm>
#include <iterator>

namespace outcrop {

Status check_core_mask(const SocInfo& soc, int mask) {
  // The driver runs no other combination.
  constexpr int kMasks[] = {RKNN_NPU_CORE_AUTO, RKNN_NPU_CORE_0,   RKNN_NPU_CORE_1,
                            RKNN_NPU_CORE_2,    RKNN_NPU_CORE_0_1, RKNN_NPU_CORE_0_1_2};
  const bool is_named = std::find(std::begin(kMasks), std::end(kMasks), mask) != std::end(kMasks);
  if (mask == RKNN_NPU_CORE_ALL || (is_named && mask < 1 << soc.npu_cores)) {
    return Status::ok();
  }
  return Status::unsupported("{} has {} cores and cannot run the mask {:#x}; use {}", soc.name,
                             soc.npu_cores, mask, "RKNN_NPU_CORE_AUTO or RKNN_NPU_CORE_ALL");
}

Status check_batch_core_count(int count) {
  constexpr int kMostCores = 3;
  if (count < 1 || count > kMostCores) {
    return Status::unsupported("a batch cannot run on {} cores; pass 1 to {}", count, kMostCores);
  }
  return Status::ok();
}

}  // namespace outcrop
