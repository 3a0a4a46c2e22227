#pragma once

#include <functional>
#include <vector>

#include "llm/decoder.h"
#include "llm/tokenizer.h"

namespace example {

enum class StopReason { kTokenLimit, kEndOfText, kContextFull, kInterrupted };

// Tokens that went through the decoder, and the time that they took.
struct Pace {
  size_t tokens = 0;
  double seconds = 0;

  double tokens_per_second() const { return tokens == 0 ? 0 : tokens / seconds; }
};

struct Generation {
  Pace prompt;
  Pace steps;  // The first new token comes with the prompt, and each further one takes a step.
  size_t new_tokens = 0;
  StopReason reason = StopReason::kTokenLimit;
};

struct Listener {
  std::function<void(Token)> on_token;
  std::function<bool()> wants_to_stop;  // Asked before each batch and each step.
};

// Throws if the prompt is empty, or longer than `room`.
void check_prompt(const std::vector<Token>& prompt, size_t room);

// Continues the prompt, always with the likeliest token.
Generation generate(Decoder& decoder, const Tokenizer& tokenizer, const std::vector<Token>& prompt,
                    size_t max_tokens, const Listener& listener);

}  // namespace example
