#include "text/base/utf8.h"

#include <algorithm>
#include <cstdint>
#include <iterator>

namespace outcrop::text {
namespace {

struct ByteRange {
  uint8_t lowest;
  uint8_t highest;

  bool holds(uint8_t byte) const { return byte >= lowest && byte <= highest; }
};

constexpr ByteRange kContinuation = {0x80, 0xBF};
constexpr int kContinuationBits = 6;
constexpr uint8_t kLastAscii = 0x7F;

struct Utf8Form {
  ByteRange first;
  ByteRange second;
  size_t size;
};

// The narrow second ranges rule out overlong forms, surrogates, and codes beyond U+10FFFF.
constexpr Utf8Form kUtf8Forms[] = {
    {{0xC2, 0xDF}, kContinuation, 2}, {{0xE0, 0xE0}, {0xA0, 0xBF}, 3},
    {{0xE1, 0xEC}, kContinuation, 3}, {{0xED, 0xED}, {0x80, 0x9F}, 3},
    {{0xEE, 0xEF}, kContinuation, 3}, {{0xF0, 0xF0}, {0x90, 0xBF}, 4},
    {{0xF1, 0xF3}, kContinuation, 4}, {{0xF4, 0xF4}, {0x80, 0x8F}, 4},
};

}  // namespace

Utf8Character first_character(std::string_view text) {
  using State = Utf8Character::State;
  const auto first = static_cast<uint8_t>(text.front());
  if (first <= kLastAscii) {
    return {State::kValid, first, 1};
  }
  const auto* form = std::find_if(std::begin(kUtf8Forms), std::end(kUtf8Forms),
                                  [&](const Utf8Form& each) { return each.first.holds(first); });
  if (form == std::end(kUtf8Forms)) {
    return {State::kInvalid, kReplacementCharacter, 1};
  }
  char32_t code = first & (kLastAscii >> form->size);
  for (size_t index = 1; index < form->size; ++index) {
    if (index == text.size()) {
      return {State::kUnfinished, kReplacementCharacter, index};
    }
    const auto byte = static_cast<uint8_t>(text[index]);
    if (!(index == 1 ? form->second : kContinuation).holds(byte)) {
      return {State::kInvalid, kReplacementCharacter, index};
    }
    code = (code << kContinuationBits) | (byte - kContinuation.lowest);
  }
  return {State::kValid, code, form->size};
}

bool is_valid_utf8(std::string_view text) {
  while (!text.empty()) {
    const Utf8Character character = first_character(text);
    if (character.state != Utf8Character::State::kValid) {
      return false;
    }
    text.remove_prefix(character.size);
  }
  return true;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (size_t found = text.find(from); found != text.npos; found = text.find(from)) {
    result.append(text.substr(0, found)).append(to);
    text.remove_prefix(found + from.size());
  }
  return result.append(text);
}

}  // namespace outcrop::text
