#include "base/log.h"

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <string>

#include "base/environment.h"
#include "base/text.h"

namespace outcrop {

bool is_logged(LogLevel level) {
  const int wanted = parse_integer(environment_variable("RKNN_LOG_LEVEL")).value_or(0);
  return static_cast<int>(level) <= std::max(wanted, 0);
}

void write_log_line(LogLevel level, std::string_view message) {
  constexpr std::string_view kLetters = "EWIDDD";
  constexpr long kNanosecondsPerMillisecond = 1000000;
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  tm time{};
  localtime_r(&now.tv_sec, &time);
  const std::string line = fmt::format(
      "{} RKNN: [{:02}:{:02}:{:02}.{:03}] {}\n", kLetters[static_cast<size_t>(level)], time.tm_hour,
      time.tm_min, time.tm_sec, now.tv_nsec / kNanosecondsPerMillisecond, printable(message));
  std::fputs(line.c_str(), stderr);  // One call, so that lines of two threads do not mix.
}

}  // namespace outcrop
