#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "rknn_text.h"
#include "text/base/exclusive.h"
#include "text/generation/sampler.h"
#include "text/generation/stop_strings.h"
#include "text/model/decoder.h"
#include "text/tokenizer/detokenizer.h"

namespace outcrop::text {

// One continuation of a prompt, computed step by step.
class Generation {
 public:
  struct Options {
    SamplingOptions sampling;
    std::vector<std::string> stop_strings;
    size_t max_tokens = 0;  // 0: no limit.
    bool ignores_end = false;
    bool is_reply = false;  // A text of its own, which begins with no space.
  };

  struct Update {
    Token token = RKNN_TEXT_NO_TOKEN;
    std::string text;
    rknn_text_finish_reason reason = RKNN_TEXT_NOT_FINISHED;
  };

  Generation(std::shared_ptr<Exclusive<Decoder>> decoder, std::vector<Token> prompt,
             Options options);

  // Computes a batch of the prompt, or one token. The result lasts until the next call.
  const Update& next();

  // Safe from any thread.
  void cancel() { is_cancelled_ = true; }

  const rknn_text_statistics& statistics() const { return statistics_; }

 private:
  void rewind(Decoder& decoder);
  void step(Decoder& decoder);
  void accept(Token token, size_t capacity);
  void finish(rknn_text_finish_reason reason);

  std::shared_ptr<Exclusive<Decoder>> decoder_;
  const Tokenizer& tokenizer_;
  size_t max_tokens_;
  bool ignores_end_;
  Sampler sampler_;
  Detokenizer detokenizer_;
  StopStrings stop_strings_;

  std::vector<Token> text_;  // The prompt and the new tokens.
  size_t computed_ = 0;      // How many of them the decoder had after the last step.
  std::vector<float> logits_;
  std::atomic<bool> is_cancelled_ = false;
  Update update_;
  rknn_text_statistics statistics_{};
};

}  // namespace outcrop::text
