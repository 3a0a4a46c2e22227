// The register-level model of the NPU, as a device.
#pragma once

#include "kernels/kernels.h"
#include "npu_driver/device.h"
#include "soc/soc.h"

namespace outcrop::npu_driver {

// All users in the process get the same one for a design, and so can share memory.
Result<std::shared_ptr<Device>> open_simulator(const SocInfo& soc, const kernels::Kernels& kernels);

}  // namespace outcrop::npu_driver
