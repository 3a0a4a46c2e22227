// Pre-tokenizers: they cut a text into the words inside which pieces may merge.
#pragma once

#include <string_view>
#include <vector>

namespace outcrop::text {

// Each stands for a regular expression, whose matches are the words.
enum class WordRule {
  // '(s|t|re|ve|m|ll|d)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+
  kGpt2,
  // Each \p{N} is a word, and kGpt2 cuts what lies between them.
  kGpt2BetweenDigits,
  // (?i:'(s|t|re|ve|m|ll|d))|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*
  //   |\s*[\r\n]+|\s+(?!\S)|\s+
  kLlama3,
  // As kLlama3, with \p{N} in place of \p{N}{1,3}.
  kQwen2,
};

// The words cover the text. Bytes that are not UTF-8 count as punctuation.
std::vector<std::string_view> split_into_words(std::string_view text, WordRule rule);

}  // namespace outcrop::text
