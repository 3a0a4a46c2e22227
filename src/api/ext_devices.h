// The devices of rknn_ext.h that this machine has.
#pragma once

#include <vector>

#include "base/status.h"
#include "rknn_ext.h"

namespace outcrop {

// The best first.
Result<std::vector<rknn_ext_device_info>> list_devices(const rknn_ext_device_filter& filter);

}  // namespace outcrop
