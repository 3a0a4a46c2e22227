#pragma once

#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "text/tokenizer/subwords.h"

namespace outcrop::text {

// A text in some parts of which control tokens may be written out.
class MarkedText {
 public:
  enum class Control { kLiteral, kRead };

  MarkedText() = default;
  MarkedText(std::string_view text, Control control) { append(text, control); }

  void append(std::string_view text, Control control);

  const std::string& text() const { return text_; }
  bool reads_control(size_t start, size_t size) const;

 private:
  std::string text_;
  std::vector<bool> reads_control_;  // By byte.
};

// The file must outlive it.
class Tokenizer {
 public:
  enum class Start { kOmitted, kAdded };  // The start token, if the model wants one.

  explicit Tokenizer(const GgufFile& file);

  const Vocabulary& vocabulary() const { return subwords_->vocabulary(); }
  bool adds_space() const { return subwords_->adds_space(); }

  std::vector<Token> encode(const MarkedText& marked, Start start) const;

  // The token's bytes, which may be part of a UTF-8 character. A control token is written out.
  std::string decode(Token token) const;

 private:
  // A control or user-defined token in a text.
  struct Special {
    size_t start;
    size_t size;
    Token token;
  };

  std::vector<Special> find_specials(const MarkedText& marked) const;

  std::unique_ptr<Subwords> subwords_;
  std::unordered_map<std::string_view, Token> specials_;
  std::set<size_t, std::greater<>> special_sizes_;
  std::string special_initials_;
};

}  // namespace outcrop::text
