// Small text helpers.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace outcrop {

// Text that is safe on a terminal and in JSON: control characters and bytes that are no valid
// UTF-8 become \xNN. Everything that comes from a model goes through this before it is shown.
std::string printable(std::string_view text);

bool equals_ignoring_case(std::string_view left, std::string_view right);

// The pieces between any of the `separators`, without empty ones.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

// Whether `word` is in a list that spaces separate.
bool has_word(std::string_view list, std::string_view word);

inline bool starts_with(std::string_view text, std::string_view prefix) {
  return text.substr(0, prefix.size()) == prefix;
}

inline bool ends_with(std::string_view text, std::string_view suffix) {
  return text.size() >= suffix.size() && text.substr(text.size() - suffix.size()) == suffix;
}

// The text in a fixed field of the C API, which a program may have left without an end.
template <size_t kSize>
std::string_view text_in(const char (&field)[kSize]) {
  const std::string_view all(field, kSize - 1);
  return all.substr(0, all.find('\0'));
}

// Fills a fixed field of the C API, cutting the text if it must.
template <size_t kSize>
void copy_terminated(std::string_view text, char (&field)[kSize]) {
  field[text.copy(field, kSize - 1)] = '\0';
}

}  // namespace outcrop
