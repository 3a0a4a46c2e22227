#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "text/gguf/file.h"

namespace outcrop::text {

// An index into the vocabulary.
using Token = int32_t;

// The values are those of tokenizer.ggml.token_type.
enum class TokenType : uint8_t {
  kNormal = 1,
  kUnknown = 2,
  kControl = 3,
  kUserDefined = 4,  // Taken whole wherever a text has it, as "<think>" is.
  kUnused = 5,
  kByte = 6,
};

// The tokens of a file, which must outlive it.
class Vocabulary {
 public:
  // The tokens that a kind of tokenizer implies, where the file names none.
  struct Defaults {
    std::optional<Token> unknown;
    std::optional<Token> start;
    std::optional<Token> end;
    bool adds_start = false;
  };

  Vocabulary(const GgufFile& file, const Defaults& defaults);

  size_t size() const { return pieces_.size(); }
  // Throws if a token lies outside.
  void check(const Token* tokens, size_t count) const;

  // As the file spells it.
  std::string_view piece(Token token) const { return pieces_[token]; }
  TokenType type(Token token) const { return types_[token]; }
  bool is_control(Token token) const;

  // Never a control token, so that no plain text merges into one.
  std::optional<Token> find(std::string_view piece) const;

  // The token for a byte that has none of its own. Throws if there is no such token.
  Token stand_in_for(unsigned char byte) const;

  // What a text begins with, if anything.
  std::optional<Token> start() const { return start_; }
  std::optional<Token> end() const { return end_; }
  // The end of a text, or of a chat's turn.
  bool ends_text(Token token) const;

 private:
  std::optional<Token> named(const GgufFile& file, const std::string& name,
                             std::optional<Token> fallback = {}) const;

  std::vector<std::string_view> pieces_;
  std::vector<TokenType> types_;
  std::unordered_map<std::string_view, Token> tokens_;
  std::optional<Token> unknown_;
  std::optional<Token> start_;
  std::optional<Token> end_;
  std::vector<Token> endings_;
};

}  // namespace outcrop::text
