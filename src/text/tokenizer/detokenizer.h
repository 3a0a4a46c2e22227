#pragma once

#include <string>

#include "text/tokenizer/tokenizer.h"

namespace outcrop::text {

// Turns tokens into valid UTF-8 as they come. The tokenizer must outlive it.
class Detokenizer {
 public:
  struct Options {
    bool is_continuation = false;  // Otherwise the space that encoding adds is dropped.
    bool writes_control = false;
  };

  Detokenizer(const Tokenizer& tokenizer, Options options)
      : tokenizer_(tokenizer), options_(options) {}

  // The characters that the tokens complete.
  std::string push(const Token* tokens, size_t count);

  // What stands for an unfinished character. The next token starts another text.
  std::string finish();

 private:
  std::string take_characters();

  const Tokenizer& tokenizer_;
  Options options_;
  bool is_at_start_ = true;
  std::string pending_;
};

}  // namespace outcrop::text
