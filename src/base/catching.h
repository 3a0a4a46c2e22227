#pragma once

#include <exception>
#include <new>

#include "base/status.h"

namespace outcrop {

// The Status that `body` returns, or one for what it throws. A program's callback may throw
// anything.
template <typename Body>
Status catching(Body body) {
  try {
    return body();
  } catch (const std::bad_alloc&) {
    return Status::error(RKNN_ERR_MALLOC_FAIL, "out of memory");  // Short enough not to allocate.
  } catch (const std::exception& error) {
    return Status::error(RKNN_ERR_FAIL, "{}", error.what());
  } catch (...) {
    return Status::error(RKNN_ERR_FAIL, "a callback threw an exception; return a code instead");
  }
}

}  // namespace outcrop
