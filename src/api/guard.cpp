#include "api/guard.h"

#include <cstdio>

#include "base/log.h"
#include "base/text.h"
#include "rknn_ext.h"

namespace outcrop {
namespace {

constexpr size_t kLongestKeptError = 2048;
thread_local char kept_error[kLongestKeptError];

}  // namespace

int report(const char* function, const Status& status) noexcept {
  const int code = status.code();
  if (status.is_ok() || code == RKNN_EXT_ERR_PENDING || code == RKNN_EXT_ERR_END) {
    return code;
  }
  try {
    const std::string line = fmt::format("{}: {}", function, status.message());
    copy_terminated(printable(line), kept_error);
    log(status.is_warning() ? LogLevel::kWarning : LogLevel::kError, "{}", line);
  } catch (const std::exception&) {
    std::snprintf(kept_error, sizeof(kept_error), "%s: error %d, and out of memory", function,
                  code);
    std::fprintf(stderr, "E RKNN: %s\n", kept_error);
  }
  return code;
}

const char* last_error() noexcept { return kept_error; }

}  // namespace outcrop
