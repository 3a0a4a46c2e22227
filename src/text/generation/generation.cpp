#include "text/generation/generation.h"

#include <algorithm>

#include "text/base/error.h"
#include "text/base/stopwatch.h"

namespace outcrop::text {

Generation::Generation(std::shared_ptr<Exclusive<Decoder>> decoder, std::vector<Token> prompt,
                       Options options)
    : decoder_(std::move(decoder)),
      tokenizer_(decoder_->without_waiting().model()->tokenizer()),
      max_tokens_(options.max_tokens),
      ignores_end_(options.ignores_end),
      sampler_(options.sampling),
      detokenizer_(tokenizer_, {!options.is_reply, false}),
      stop_strings_(std::move(options.stop_strings)),
      text_(std::move(prompt)),
      logits_(tokenizer_.vocabulary().size()) {
  if (text_.empty()) {
    refuse_argument("the prompt has no tokens; a model without a start token needs some text");
  }
  if (const size_t capacity = decoder_->without_waiting().capacity(); text_.size() > capacity) {
    refuse_argument("the prompt has ", text_.size(), " tokens, but the model's context holds ",
                    capacity);
  }
  tokenizer_.vocabulary().check(text_.data(), text_.size());
}

const Generation::Update& Generation::next() {
  update_ = {RKNN_TEXT_NO_TOKEN, {}, update_.reason};
  if (update_.reason != RKNN_TEXT_NOT_FINISHED) {
    return update_;
  }
  if (is_cancelled_) {
    finish(RKNN_TEXT_FINISH_CANCELLED);
  } else {
    decoder_->use([this](Decoder& decoder) { step(decoder); });
  }
  return update_;
}

// Keeps what the decoder shares with our text. Our last token is left to run, for its logits.
void Generation::rewind(Decoder& decoder) {
  const std::vector<Token>& known = decoder.text();
  const auto ends = std::mismatch(text_.begin(), text_.end() - 1, known.begin(), known.end());
  const size_t shared = ends.first - text_.begin();
  if (shared < computed_) {
    refuse_argument(
        "the decoder was given another text since the last step; give each running "
        "generation a decoder of its own");
  }
  decoder.truncate(shared);
  if (computed_ == 0) {
    statistics_.cached_tokens = static_cast<uint32_t>(shared);
  }
  computed_ = shared;
}

void Generation::step(Decoder& decoder) {
  const Stopwatch stopwatch;
  const double matmul_seconds_before = decoder.matmul_seconds();
  rewind(decoder);
  const size_t count = std::min(kLargestBatch, text_.size() - computed_);
  const bool reaches_end = computed_ + count == text_.size();
  if (!decoder.run(&text_[computed_], count, reaches_end ? logits_.data() : nullptr,
                   is_cancelled_)) {
    finish(RKNN_TEXT_FINISH_CANCELLED);
    return;
  }
  computed_ += count;
  const bool is_prompt = statistics_.new_tokens == 0;
  if (reaches_end) {
    accept(sampler_.choose(logits_, text_), decoder.capacity());
  }
  const double matmul_seconds = decoder.matmul_seconds() - matmul_seconds_before;
  if (is_prompt) {
    statistics_.prompt_tokens += static_cast<uint32_t>(count);
    statistics_.prompt_seconds += stopwatch.seconds();
    statistics_.prompt_matmul_seconds += matmul_seconds;
  } else {
    ++statistics_.steps;
    statistics_.step_seconds += stopwatch.seconds();
    statistics_.step_matmul_seconds += matmul_seconds;
  }
}

void Generation::accept(Token token, size_t capacity) {
  if (!ignores_end_ && tokenizer_.vocabulary().ends_text(token)) {
    finish(RKNN_TEXT_FINISH_END);
    return;
  }
  text_.push_back(token);
  ++statistics_.new_tokens;
  update_.token = token;
  update_.text = stop_strings_.push(detokenizer_.push(&token, 1));
  if (stop_strings_.has_stopped()) {
    finish(RKNN_TEXT_FINISH_STOP_STRING);
  } else if (statistics_.new_tokens == max_tokens_) {
    finish(RKNN_TEXT_FINISH_MAX_TOKENS);
  } else if (text_.size() > capacity) {
    finish(RKNN_TEXT_FINISH_CONTEXT_FULL);
  }
}

void Generation::finish(rknn_text_finish_reason reason) {
  update_.text += stop_strings_.push(detokenizer_.finish());
  update_.text += stop_strings_.finish();
  update_.reason = reason;
}

}  // namespace outcrop::text
