// The list of backends, and which of them a target has.
#pragma once

#include <memory>

#include "api/target.h"
#include "core/model.h"

namespace outcrop {

// `machine` matters only for the NPU.
Result<std::shared_ptr<const Model>> prepare_model(ModelFile file, Target target,
                                                   const npu_driver::Survey& machine = {});

// For RKNN_MEM_FLAG_ALLOC_NO_CONTEXT. On a board it is the NPU driver's memory.
Result<std::shared_ptr<mem::Buffer>> allocate_without_context(const MemoryRequest& request);

}  // namespace outcrop
