#include "base/catching.h"

#include <exception>
#include <new>

namespace outcrop {
namespace {

Status describe_exception() {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return Status::error(RKNN_ERR_MALLOC_FAIL, "out of memory; free some, and repeat the call");
  } catch (const std::exception& error) {
    return Status::error(RKNN_ERR_FAIL, "{}", error.what());
  } catch (...) {
    return Status::error(RKNN_ERR_FAIL, "a callback threw an exception; return a code instead");
  }
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): the last error needs no memory.
Status status_of_exception() noexcept {
  try {
    return describe_exception();
  } catch (const std::bad_alloc&) {
    // Every C++ library keeps a text of up to 10 letters inside the string.
    return Status::error(RKNN_ERR_MALLOC_FAIL, "no memory");
  }
}

}  // namespace outcrop
