// The mainline kernel's driver, accel/rocket.
#pragma once

#include <string>

#include "npu_driver/device.h"

namespace outcrop::npu_driver {

// `fd` is `path`, opened.
std::shared_ptr<Device> open_rocket(UniqueFd fd, std::string path, std::string version);

}  // namespace outcrop::npu_driver
