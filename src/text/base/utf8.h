#pragma once

#include <string>
#include <string_view>

namespace outcrop::text {

constexpr char32_t kReplacementCharacter = 0xFFFD;

// What a text begins with.
struct Utf8Character {
  enum class State { kValid, kUnfinished, kInvalid };

  State state;
  char32_t code;  // kReplacementCharacter unless it is valid.
  size_t size;    // In bytes, at least 1. Of a fault, the longest start of a valid character.
};

// `text` must not be empty.
Utf8Character first_character(std::string_view text);

bool is_valid_utf8(std::string_view text);

std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

}  // namespace outcrop::text
