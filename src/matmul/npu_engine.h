#pragma once

#include "matmul/engine.h"
#include "npu_driver/device.h"

namespace outcrop::matmul {

Result<std::shared_ptr<Engine>> make_npu_engine(const std::shared_ptr<npu_driver::Device>& device);

}  // namespace outcrop::matmul
