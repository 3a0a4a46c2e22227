#pragma once

#include <cstdint>
#include <string_view>

#include "rknn/statistics.h"

namespace outcrop::tool {

// A bar on standard error, if that is a terminal and the work turns out to be long.
class Progress {
 public:
  // `unit` is a literal, such as "runs".
  Progress(std::string_view unit, int64_t total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { hide(); }

  void advance();

  // Call it before printing. The next step brings the bar back.
  void hide();

 private:
  std::string_view unit_;
  int64_t total_;
  int64_t done_ = 0;
  bool has_terminal_;
  bool is_shown_ = false;
  double drawn_at_ = 0;
  Stopwatch stopwatch_;
};

}  // namespace outcrop::tool
