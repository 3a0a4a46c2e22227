#pragma once

#include "base/status.h"

namespace outcrop {

// For the exception that is being handled. It needs no memory.
Status status_of_exception() noexcept;

// The Status that `body` returns, or one for what it throws. A program's callback may throw
// anything.
template <typename Body>
Status catching(Body body) noexcept {
  try {
    return body();
  } catch (...) {
    return status_of_exception();
  }
}

}  // namespace outcrop
