#pragma once

#include "base/status.h"

namespace outcrop::tool {

// The result of a public function. An error has no words, since the library has logged them.
inline Status checked(int code) {
  return code == RKNN_SUCC ? Status::ok() : Status::error(code, "");
}

}  // namespace outcrop::tool
