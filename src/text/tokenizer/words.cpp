#include "text/tokenizer/words.h"

#include <algorithm>
#include <iterator>

#include "text/base/utf8.h"
#include "text/tokenizer/unicode_table.h"

namespace outcrop::text {
namespace {

enum class CharacterClass { kLetter, kNumber, kSpace, kOther, kEnd };

template <size_t kCount>
bool lies_in(const char32_t (&bounds)[kCount], char32_t code) {
  return (std::upper_bound(std::begin(bounds), std::end(bounds), code) - bounds) % 2 == 1;
}

CharacterClass class_of(char32_t code) {
  if (lies_in(unicode::kLetterBounds, code)) {
    return CharacterClass::kLetter;
  }
  if (lies_in(unicode::kNumberBounds, code)) {
    return CharacterClass::kNumber;
  }
  return lies_in(unicode::kSpaceBounds, code) ? CharacterClass::kSpace : CharacterClass::kOther;
}

// Positions count characters. Each `_end` function takes a word's start, and gives its end.
class WordFinder {
 public:
  WordFinder(std::string_view text, WordRule rule) : text_(text), rule_(rule) {
    for (size_t offset = 0; offset < text.size();) {
      const Utf8Character character = first_character(text.substr(offset));
      characters_.push_back({offset, character.code, class_of(character.code)});
      offset += character.size;
    }
    characters_.push_back({text.size(), 0, Class::kEnd});
  }

  std::vector<std::string_view> words() const {
    std::vector<std::string_view> words;
    for (size_t start = 0, end = 0; kind(start) != Class::kEnd; start = end) {
      end = word_end(start);
      const size_t offset = characters_[start].offset;
      words.push_back(text_.substr(offset, characters_[end].offset - offset));
    }
    return words;
  }

 private:
  using Class = CharacterClass;

  struct Character {
    size_t offset;
    char32_t code;
    Class kind;
  };

  char32_t code(size_t position) const { return characters_[position].code; }
  Class kind(size_t position) const { return characters_[position].kind; }
  bool is_line_break(size_t position) const {
    return code(position) == '\r' || code(position) == '\n';
  }

  size_t run_end(size_t start, size_t longest = SIZE_MAX) const {
    size_t end = start + 1;
    while (end - start < longest && kind(end) == kind(start)) {
      ++end;
    }
    return end;
  }

  size_t word_end(size_t start) const {
    constexpr size_t kLlama3Digits = 3;
    const bool is_gpt2 = rule_ == WordRule::kGpt2 || rule_ == WordRule::kGpt2BetweenDigits;
    if (const size_t end = contraction_end(start, !is_gpt2); end != start) {
      return end;
    }
    if (kind(start) == Class::kNumber && rule_ != WordRule::kGpt2) {
      return run_end(start, rule_ == WordRule::kLlama3 ? kLlama3Digits : 1);
    }
    return is_gpt2 ? gpt2_end(start) : llama3_end(start);
  }

  // `start` itself if there is none.
  size_t contraction_end(size_t start, bool ignores_case) const {
    if (code(start) != '\'') {
      return start;
    }
    for (const std::string_view ending : {"s", "t", "re", "ve", "m", "ll", "d"}) {
      size_t end = start + 1;
      const auto matches_next = [&](char32_t letter) {
        const char32_t found = code(end++);
        return found == letter || (ignores_case && found == letter - 'a' + 'A');
      };
      if (std::all_of(ending.begin(), ending.end(), matches_next)) {
        return end;
      }
    }
    return start;
  }

  // Whether the character is beyond what a word that began earlier may see.
  bool is_boundary(size_t position) const {
    return kind(position) == Class::kEnd ||
           (kind(position) == Class::kNumber && rule_ == WordRule::kGpt2BetweenDigits);
  }

  size_t gpt2_end(size_t start) const {
    const size_t body = code(start) == ' ' && !is_boundary(start + 1) ? start + 1 : start;
    return kind(body) != Class::kSpace ? run_end(body) : spaces_end(start);
  }

  size_t llama3_end(size_t start) const {
    if (kind(start) == Class::kLetter) {
      return run_end(start);
    }
    if (!is_line_break(start) && kind(start + 1) == Class::kLetter) {
      return run_end(start + 1);
    }
    if (const size_t body = code(start) == ' ' ? start + 1 : start; kind(body) == Class::kOther) {
      size_t end = run_end(body);
      while (is_line_break(end)) {
        ++end;
      }
      return end;
    }
    for (size_t end = run_end(start); end > start; --end) {
      if (is_line_break(end - 1)) {
        return end;
      }
    }
    return spaces_end(start);
  }

  // The last of several spaces is left for the next word.
  size_t spaces_end(size_t start) const {
    const size_t end = run_end(start);
    return end - start > 1 && !is_boundary(end) ? end - 1 : end;
  }

  std::string_view text_;
  WordRule rule_;
  std::vector<Character> characters_;  // With one of Class::kEnd after them.
};

}  // namespace

std::vector<std::string_view> split_into_words(std::string_view text, WordRule rule) {
  return WordFinder(text, rule).words();
}

}  // namespace outcrop::text
