#include "base/checker.h"

#include "base/environment.h"
#include "base/log.h"
#include "base/text.h"

namespace outcrop {

Result<Checker::Mode> Checker::mode_from_environment() {
  const std::string_view value = environment_variable("RKNN_CHECK");
  if (value.empty() || value == "0") {
    return Mode::kOff;
  }
  if (value == "1") {
    return Mode::kReport;
  }
  if (equals_ignoring_case(value, "fatal")) {
    return Mode::kFatal;
  }
  return Status::invalid_argument("RKNN_CHECK is '{}'; unset it, or set it to 1 or fatal", value);
}

bool Checker::is_news(Fault fault) {
  const uint32_t bit = 1U << static_cast<unsigned>(fault);
  return is_on() && (reported_.fetch_or(bit) & bit) == 0;
}

Status Checker::report(const std::string& message) const {
  if (mode_ == Mode::kFatal) {
    return Status::error(RKNN_ERR_FAIL, "RKNN_CHECK: {}", message);
  }
  log_check_finding(message);
  return Status::ok();
}

void log_check_finding(const std::string& message) {
  // At every log level, since the user has asked for it.
  write_log_line(LogLevel::kWarning, "RKNN_CHECK: " + message);
}

}  // namespace outcrop
