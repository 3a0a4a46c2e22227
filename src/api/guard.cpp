#include "api/guard.h"

#include <cstdio>

#include "base/log.h"

namespace outcrop {

int report(const char* function, const Status& status) noexcept {
  if (status.is_ok()) {
    return RKNN_SUCC;
  }
  try {
    log(status.is_warning() ? LogLevel::kWarning : LogLevel::kError, "{}: {}", function,
        status.message());
  } catch (const std::exception&) {
    std::fprintf(stderr, "E RKNN: %s: error %d, and out of memory\n", function, status.code());
  }
  return status.code();
}

int report_exception(const char* function, int code, const char* cause) noexcept {
  try {
    log(LogLevel::kError, "{}: {}", function, cause);
  } catch (const std::exception&) {
    std::fprintf(stderr, "E RKNN: %s: %s\n", function, cause);
  }
  return code;
}

}  // namespace outcrop
