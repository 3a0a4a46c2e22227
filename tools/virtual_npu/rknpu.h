// The vendor's driver, in both its forms.
#pragma once

#include "virtual_npu/open_file.h"

namespace outcrop::virtual_npu {

std::shared_ptr<OpenFile> open_rknpu_drm();
std::shared_ptr<OpenFile> open_rknpu_misc();

}  // namespace outcrop::virtual_npu
