// The vendor's kernel driver.
#pragma once

#include "npu_driver/device.h"
#include "npu_driver/devices/rknpu_node.h"

namespace outcrop::npu_driver {

// `cores` are the SoC's.
Result<std::shared_ptr<Device>> open_rknpu(RknpuNode node, int cores);

}  // namespace outcrop::npu_driver
