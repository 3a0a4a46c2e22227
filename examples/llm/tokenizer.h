#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "llm/gguf.h"

namespace example {

// An index into the vocabulary.
using Token = uint32_t;

// SentencePiece's byte-pair encoding with byte fallback, which GGUF calls "llama".
// It keeps nothing of the file.
class Tokenizer {
 public:
  explicit Tokenizer(const GgufFile& file);

  // Begins with the start token if the model wants one. A special token, such as "</s>", may be
  // written out in the text.
  std::vector<Token> encode(std::string_view text) const;

  // The token's bytes, which may be part of a UTF-8 character. A control token has none.
  const std::string& decode(Token token) const { return decoded_.at(token); }

  bool ends_text(Token token) const { return token == end_; }

 private:
  struct Piece {
    Token token;
    float score;  // Higher ones are merged first.
  };
  class Merger;

  void encode_plain(std::string_view text, std::vector<Token>& tokens) const;
  std::optional<Piece> find(std::string_view text) const;
  Token token_of_byte(unsigned char byte) const;

  std::unordered_map<std::string, Piece> pieces_;
  std::vector<std::string> specials_;  // The longest first.
  std::vector<std::string> decoded_;
  std::optional<Token> start_;
  Token end_ = 0;
  Token unknown_ = 0;
  bool adds_space_ = true;
};

}  // namespace example
