#pragma once

#include <string>
#include <vector>

#include "base/status.h"

namespace outcrop::tool {

// The names of a model's classes, one on each line of a UTF-8 file. An empty line keeps its class's
// number. An empty path gives none.
Result<std::vector<std::string>> read_labels(const std::string& path);

}  // namespace outcrop::tool
