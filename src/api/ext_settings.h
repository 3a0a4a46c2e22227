// From the options of rknn_ext_compile to the devices, threads and cores that a model gets.
#pragma once

#include "api/settings.h"
#include "rknn_ext.h"

namespace outcrop {

Result<Settings> settings_for(const ModelInfo& model, const rknn_ext_compile_options& options);

}  // namespace outcrop
