#pragma once

#include "npu_driver/discovery.h"
#include "rknn/report.h"

namespace outcrop::tool {

// The SoC, the NPU's driver, the devices, the heaps, and what is wrong with any of them.
Json describe_machine(const npu_driver::Survey& survey);

}  // namespace outcrop::tool
