#include "text/base/error.h"

namespace outcrop::text {

void check(int code, const char* function) {
  if (code != RKNN_SUCC) {
    throw Error(code, concatenate(function, " failed with ", code, "; the runtime logged why"));
  }
}

std::string printable_name(std::string_view name) {
  constexpr size_t kLongestName = 64;
  std::string text;
  for (const unsigned char byte : name.substr(0, kLongestName)) {
    text += byte >= ' ' && byte <= '~' ? static_cast<char>(byte) : '?';
  }
  return name.size() > kLongestName ? text + "..." : text;
}

std::string quoted_name(std::string_view name) { return "'" + printable_name(name) + "'"; }

}  // namespace outcrop::text
