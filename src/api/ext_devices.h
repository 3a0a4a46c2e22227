// The devices of rknn_ext.h: which ones this machine has, and which ones a compilation gets.
#pragma once

#include <vector>

#include "api/backends.h"
#include "rknn_ext.h"

namespace outcrop {

// The best first.
Result<std::vector<rknn_ext_device_info>> list_devices(const rknn_ext_device_filter& filter);

Result<Settings> settings_for(const ModelInfo& model, const rknn_ext_compile_options& options);

}  // namespace outcrop
