#include "llm/generate.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <stdexcept>

namespace example {
namespace {

using Clock = std::chrono::steady_clock;

void count_since(Clock::time_point start, size_t tokens, Pace& pace) {
  pace.tokens += tokens;
  pace.seconds += std::chrono::duration<double>(Clock::now() - start).count();
}

Token likeliest(const std::vector<float>& logits) {
  Token best = 0;
  for (Token token = 0; token < logits.size(); ++token) {
    if (!std::isfinite(logits[token])) {
      throw std::runtime_error(
          "the model's scores are not finite: its weights are damaged, or overflow float16");
    }
    best = logits[token] > logits[best] ? token : best;
  }
  return best;
}

// The token that follows the prompt, or none after an interruption.
std::optional<Token> read_prompt(Decoder& decoder, const std::vector<Token>& prompt,
                                 const Listener& listener, Pace& pace) {
  const Clock::time_point start = Clock::now();
  size_t done = 0;
  while (done < prompt.size() && !listener.wants_to_stop()) {
    const size_t count = std::min(Decoder::kLargestBatch, prompt.size() - done);
    decoder.append(&prompt[done], count);
    done += count;
  }
  std::optional<Token> next;
  if (done == prompt.size()) {
    next = likeliest(decoder.logits());
  }
  count_since(start, done, pace);
  return next;
}

StopReason continue_text(Decoder& decoder, const Tokenizer& tokenizer, Token next,
                         size_t max_tokens, const Listener& listener, Generation& generation) {
  while (!tokenizer.ends_text(next)) {
    listener.on_token(next);
    if (++generation.new_tokens == max_tokens) {
      return StopReason::kTokenLimit;
    }
    if (decoder.room() == 0) {
      return StopReason::kContextFull;
    }
    if (listener.wants_to_stop()) {
      return StopReason::kInterrupted;
    }
    const Clock::time_point start = Clock::now();
    decoder.append(&next, 1);
    next = likeliest(decoder.logits());
    count_since(start, 1, generation.steps);
  }
  return StopReason::kEndOfText;
}

}  // namespace

void check_prompt(const std::vector<Token>& prompt, size_t room) {
  if (prompt.empty()) {
    throw std::runtime_error("this model has no start token, so it needs a prompt");
  }
  if (prompt.size() > room) {
    throw std::runtime_error("the prompt has " + std::to_string(prompt.size()) +
                             " tokens, but the model's context holds " + std::to_string(room));
  }
}

Generation generate(Decoder& decoder, const Tokenizer& tokenizer, const std::vector<Token>& prompt,
                    size_t max_tokens, const Listener& listener) {
  check_prompt(prompt, decoder.room());
  Generation generation;
  const std::optional<Token> first = read_prompt(decoder, prompt, listener, generation.prompt);
  if (!first) {
    generation.reason = StopReason::kInterrupted;
  } else if (max_tokens > 0) {
    generation.reason = continue_text(decoder, tokenizer, *first, max_tokens, listener, generation);
  }
  return generation;
}

}  // namespace example
