#pragma once

#include <string_view>

#include "base/status.h"

namespace outcrop {

inline Status left_out(std::string_view part) {
  return Status::unsupported("librknnmrt is built without {}; use librknnrt.so", part);
}

}  // namespace outcrop
