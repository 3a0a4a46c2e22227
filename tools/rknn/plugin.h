#pragma once

#include <string>

#include "base/status.h"
#include "rknn_custom_op.h"

namespace outcrop::tool {

// The operator of a library that exports get_rknn_custom_op. The library stays open for good.
Result<rknn_custom_op*> load_plugin(const std::string& path);

}  // namespace outcrop::tool
