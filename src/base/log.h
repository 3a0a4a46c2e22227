// The log: lines in the vendor's form, on standard error, as far as RKNN_LOG_LEVEL asks for them.
#pragma once

#include <fmt/core.h>

#include <string_view>
#include <utility>

namespace outcrop {

// The numbers are those of RKNN_LOG_LEVEL.
enum class LogLevel {
  kError = 0,
  kWarning = 1,
  kInfo = 2,
  kDebug = 3,
  kLayerTimes = 4,
  kDumps = 5
};

bool is_logged(LogLevel level);

// Always one line, whatever `message` holds.
void write_log_line(LogLevel level, std::string_view message);

template <typename... Args>
void log(LogLevel level, fmt::format_string<Args...> format, Args&&... args) {
  if (is_logged(level)) {
    write_log_line(level, fmt::format(format, std::forward<Args>(args)...));
  }
}

}  // namespace outcrop
