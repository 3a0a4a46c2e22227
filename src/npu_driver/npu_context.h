#pragma once

#include <memory>

#include "npu_driver/plan.h"
#include "npu_driver/weights.h"

namespace outcrop::npu_driver {

// A context's buffers, all in the first domain that has room for them. It borrows `plan` and
// `weights`. `flags` are those of rknn_init.
Result<std::unique_ptr<AcceleratorContext>> create_context(const Plan& plan, SharedWeights& weights,
                                                           const std::shared_ptr<Device>& device,
                                                           uint32_t flags);

}  // namespace outcrop::npu_driver
