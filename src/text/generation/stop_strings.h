#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace outcrop::text {

// Passes a stream of text on until one of some strings turns up, wherever its parts are cut.
class StopStrings {
 public:
  // Throws for a string that is empty or not UTF-8.
  explicit StopStrings(std::vector<std::string> strings);

  // The text that is now known to lie before any of them.
  std::string push(std::string_view text);

  bool has_stopped() const { return has_stopped_; }

  // At the stream's end: what was held back, since it began like one of them.
  std::string finish() { return std::exchange(held_, {}); }

 private:
  bool begins_a_string(std::string_view text) const;

  std::vector<std::string> strings_;
  std::string held_;
  bool has_stopped_ = false;
};

}  // namespace outcrop::text
