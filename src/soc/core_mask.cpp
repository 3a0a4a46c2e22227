#include "soc/core_mask.h"

#include <algorithm>
#include <iterator>

namespace outcrop {

Result<int> resolve_core_mask(const SocInfo& soc, int mask, int compiler_version) {
  // The driver runs no other combination.
  constexpr int kMasks[] = {RKNN_NPU_CORE_AUTO, RKNN_NPU_CORE_0,   RKNN_NPU_CORE_1,
                            RKNN_NPU_CORE_2,    RKNN_NPU_CORE_0_1, RKNN_NPU_CORE_0_1_2};
  constexpr int kLastSingleCoreCompiler = 10300;
  const int all_cores = (1 << soc.npu_cores) - 1;
  const bool is_single_core = compiler_version > 0 && compiler_version <= kLastSingleCoreCompiler;
  if (mask == RKNN_NPU_CORE_ALL) {
    return is_single_core ? RKNN_NPU_CORE_AUTO : all_cores;
  }
  if (std::find(std::begin(kMasks), std::end(kMasks), mask) == std::end(kMasks) ||
      mask > all_cores) {
    return Status::unsupported(
        "{} has {} cores and cannot run the mask {:#x}; use RKNN_NPU_CORE_AUTO or "
        "RKNN_NPU_CORE_ALL",
        soc.name, soc.npu_cores, mask);
  }
  if (is_single_core && (mask & (mask - 1)) != 0) {
    return Status::unsupported(
        "a model from toolkit 1.3.0 or older cannot run the mask {:#x}; choose one core, or "
        "convert it again",
        mask);
  }
  return mask;
}

Status check_batch_core_count(int count) {
  if (count < 1 || count > kMostNpuCores) {
    return Status::unsupported("a batch cannot run on {} cores; pass 1 to {}", count,
                               kMostNpuCores);
  }
  return Status::ok();
}

}  // namespace outcrop
