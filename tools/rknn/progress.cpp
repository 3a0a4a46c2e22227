#include "rknn/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <string>

#include "base/environment.h"

namespace outcrop::tool {
namespace {

constexpr double kQuietMilliseconds = 300;
constexpr double kFrameMilliseconds = 100;
constexpr double kMillisecondsPerSecond = 1000;
constexpr int64_t kBarWidth = 24;
constexpr const char* kClearLine = "\x1B[K";

}  // namespace

Progress::Progress(std::string_view unit, int64_t total)
    : unit_(unit),
      total_(total),
      has_terminal_(::isatty(STDERR_FILENO) != 0 && environment_variable("TERM") != "dumb") {}

void Progress::advance() {
  ++done_;
  const double now = stopwatch_.milliseconds();
  if (!has_terminal_ || now < kQuietMilliseconds ||
      (is_shown_ && now < drawn_at_ + kFrameMilliseconds)) {
    return;
  }
  const double seconds_left = now / kMillisecondsPerSecond / static_cast<double>(done_) *
                              static_cast<double>(total_ - done_);
  const std::string bar(kBarWidth * done_ / total_, '#');
  // The cursor goes back to the start, so that a log line of the runtime's replaces the bar.
  fmt::print(stderr, "[{:<{}}] {}/{} {}, {:.0f} s left{}\r", bar, kBarWidth, done_, total_, unit_,
             seconds_left, kClearLine);
  is_shown_ = true;
  drawn_at_ = now;
}

void Progress::hide() {
  if (is_shown_) {
    std::fputs(kClearLine, stderr);
  }
  is_shown_ = false;
}

}  // namespace outcrop::tool
