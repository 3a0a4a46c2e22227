#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "text/tokenizer/vocabulary.h"

namespace outcrop::text {

// A way to cut plain text into a vocabulary's pieces. The file must outlive it.
class Subwords {
 public:
  virtual ~Subwords() = default;

  virtual const Vocabulary& vocabulary() const = 0;

  // Appends the tokens of a text that is not empty.
  virtual void encode(std::string_view text, std::vector<Token>& tokens) const = 0;

  // The bytes of a normal token, or of a byte's.
  virtual std::string decode(Token token) const = 0;

  // Whether `encode` puts a space before the text.
  virtual bool adds_space() const = 0;
};

// SentencePiece's byte-pair encoding with byte fallback, which GGUF calls "llama".
std::unique_ptr<Subwords> read_sentence_piece(const GgufFile& file);

// Byte-pair encoding of the bytes of each word, which GGUF calls "gpt2".
std::unique_ptr<Subwords> read_byte_pairs(const GgufFile& file);

}  // namespace outcrop::text
