#pragma once

#include <string_view>

namespace outcrop {

// Programs read the API's version from the first three numbers. The build defines our own.
inline constexpr std::string_view kVersionText = "2.5.0 (Outcrop " OUTCROP_VERSION ")";

}  // namespace outcrop
