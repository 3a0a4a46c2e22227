// The mainline driver.
#pragma once

#include "virtual_npu/open_file.h"

namespace outcrop::virtual_npu {

std::shared_ptr<OpenFile> open_rocket();

}  // namespace outcrop::virtual_npu
