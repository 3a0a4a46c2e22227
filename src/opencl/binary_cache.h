// Compiled programs in a folder, a file for each key. Processes may share the folder.
#pragma once

#include <string>
#include <string_view>

#include "base/status.h"

namespace outcrop::opencl {

// Empty if there is no file for this key, or a damaged one.
std::string load_binary(const std::string& folder, std::string_view key);

// Makes the folder if it must. A reader sees the whole file or none.
Status store_binary(const std::string& folder, std::string_view key, std::string_view binary);

}  // namespace outcrop::opencl
