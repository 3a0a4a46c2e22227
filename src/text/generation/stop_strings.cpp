#include "text/generation/stop_strings.h"

#include <algorithm>

#include "text/base/error.h"
#include "text/base/utf8.h"

namespace outcrop::text {

StopStrings::StopStrings(std::vector<std::string> strings) : strings_(std::move(strings)) {
  for (const std::string& string : strings_) {
    if (string.empty() || !is_valid_utf8(string)) {
      refuse_argument("the stop string ", quoted_name(string), " is empty or not UTF-8");
    }
  }
}

std::string StopStrings::push(std::string_view text) {
  if (has_stopped_) {
    return {};
  }
  held_ += text;
  size_t stop = std::string::npos;
  for (const std::string& string : strings_) {
    stop = std::min(stop, held_.find(string));
  }
  if (stop != std::string::npos) {
    has_stopped_ = true;
    return finish().substr(0, stop);
  }
  size_t cleared = 0;
  while (cleared < held_.size() && !begins_a_string(std::string_view(held_).substr(cleared))) {
    ++cleared;
  }
  std::string passed = held_.substr(0, cleared);
  held_.erase(0, cleared);
  return passed;
}

bool StopStrings::begins_a_string(std::string_view text) const {
  return std::any_of(strings_.begin(), strings_.end(), [&](std::string_view string) {
    return string.substr(0, text.size()) == text;
  });
}

}  // namespace outcrop::text
