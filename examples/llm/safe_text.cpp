#include "llm/safe_text.h"

#include <cctype>

namespace example {

std::string quoted_name(std::string_view name) {
  constexpr size_t kLongestName = 64;
  std::string text = "'";
  for (const unsigned char byte : name.substr(0, kLongestName)) {
    text += byte >= ' ' && byte <= '~' ? static_cast<char>(byte) : '?';
  }
  return text + (name.size() > kLongestName ? "...'" : "'");
}

std::string without_controls(std::string_view text) {
  std::string kept;
  for (const unsigned char byte : text) {
    if (std::iscntrl(byte) == 0 || byte == '\n' || byte == '\t') {
      kept += static_cast<char>(byte);
    }
  }
  return kept;
}

}  // namespace example
