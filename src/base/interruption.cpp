#include "base/interruption.h"

#include "rknn_ext.h"

namespace outcrop {

Deadline deadline_after(int64_t timeout_ms) {
  return timeout_ms < 0 ? Deadline() : Clock::now() + std::chrono::milliseconds(timeout_ms);
}

Status Interruption::cause() const {
  if (is_cancelled != nullptr && *is_cancelled) {
    return Status::error(RKNN_EXT_ERR_CANCELLED, "the run was cancelled").as_warning();
  }
  return Status::error(RKNN_ERR_TIMEOUT, "the work did not end within timeout_ms; raise that");
}

}  // namespace outcrop
