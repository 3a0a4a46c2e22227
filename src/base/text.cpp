#include "base/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cstdint>

namespace outcrop {
namespace {

struct ByteRange {
  uint8_t first;
  uint8_t last;
  bool holds(char byte) const {
    const auto value = static_cast<uint8_t>(byte);
    return first <= value && value <= last;
  }
};

struct Utf8Sequence {
  ByteRange lead;
  ByteRange second;
  size_t length;
};

constexpr ByteRange kContinuation = {0x80, 0xBF};

// Unicode's well-formed UTF-8 sequences, less the C0 and C1 control characters.
constexpr Utf8Sequence kPrintableSequences[] = {
    {{0x20, 0x7E}, {}, 1},
    {{0xC2, 0xC2}, {0xA0, 0xBF}, 2},
    {{0xC3, 0xDF}, kContinuation, 2},
    {{0xE0, 0xE0}, {0xA0, 0xBF}, 3},
    {{0xE1, 0xEC}, kContinuation, 3},
    {{0xED, 0xED}, {0x80, 0x9F}, 3},
    {{0xEE, 0xEF}, kContinuation, 3},
    {{0xF0, 0xF0}, {0x90, 0xBF}, 4},
    {{0xF1, 0xF3}, kContinuation, 4},
    {{0xF4, 0xF4}, {0x80, 0x8F}, 4},
};

// The length of the printable character that starts `text`, or 0.
size_t printable_length(std::string_view text) {
  for (const Utf8Sequence& sequence : kPrintableSequences) {
    if (!sequence.lead.holds(text[0]) || text.size() < sequence.length) {
      continue;
    }
    for (size_t i = 1; i < sequence.length; ++i) {
      if (!(i == 1 ? sequence.second : kContinuation).holds(text[i])) {
        return 0;
      }
    }
    return sequence.length;
  }
  return 0;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const size_t length = printable_length(text);
    if (length == 0) {
      result += fmt::format("\\x{:02x}", static_cast<uint8_t>(text[0]));
    } else {
      result += text.substr(0, length);
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, text.find_first_of(separators));
    if (!piece.empty()) {
      pieces.push_back(piece);
    }
    text.remove_prefix(std::max<size_t>(piece.size(), 1));
  }
  return pieces;
}

bool has_word(std::string_view list, std::string_view word) {
  const std::vector<std::string_view> words = split(list, " ");
  return std::find(words.begin(), words.end(), word) != words.end();
}

bool equals_ignoring_case(std::string_view left, std::string_view right) {
  const auto same_letter = [](unsigned char a, unsigned char b) {
    return std::tolower(a) == std::tolower(b);
  };
  return std::equal(left.begin(), left.end(), right.begin(), right.end(), same_letter);
}

}  // namespace outcrop
