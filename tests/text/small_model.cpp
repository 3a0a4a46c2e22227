#include "text/small_model.h"

#include <catch2/catch.hpp>

namespace outcrop::test {

Generated finish_generation(rknn_text_generation generation) {
  Generated all;
  while (all.reason == RKNN_TEXT_NOT_FINISHED) {
    auto update = ::rknn::defaults<rknn_text_update>();
    REQUIRE(rknn_text_generation_next(generation, &update) == RKNN_SUCC);
    if (update.token != RKNN_TEXT_NO_TOKEN) {
      all.tokens.push_back(update.token);
    }
    all.text.append(update.text, update.text_size);
    all.reason = update.finish_reason;
  }
  REQUIRE(rknn_text_generation_get_statistics(generation, &all.statistics) == RKNN_SUCC);
  REQUIRE(rknn_text_generation_destroy(generation) == RKNN_SUCC);
  return all;
}

void check_refusal(LogCapture& log, int code, int expected, const std::string& words) {
  CAPTURE(words);
  CHECK(code == expected);
  CHECK_THAT(rknn_text_last_error(), Catch::Contains(words));
  const std::vector<std::string> lines = log.take_lines();
  REQUIRE(lines.size() == 1);
  CHECK_THAT(lines[0], Catch::Contains(words));
}

SmallModel::SmallModel() {
  REQUIRE(rknn_text_model_load(OUTCROP_TEXT_MODEL, nullptr, &model) == RKNN_SUCC);
  decoder = new_decoder();
}

SmallModel::~SmallModel() {
  // The model first, since the order is free.
  rknn_text_model_destroy(model);
  for (const rknn_text_decoder each : decoders_) {
    rknn_text_decoder_destroy(each);
  }
}

rknn_text_decoder SmallModel::new_decoder(uint32_t capacity) {
  auto options = ::rknn::defaults<rknn_text_decoder_options>();
  options.capacity = capacity;
  REQUIRE(rknn_text_decoder_create(model, &options, &decoders_.emplace_back()) == RKNN_SUCC);
  return decoders_.back();
}

Tokens SmallModel::encode(const std::string& text, uint32_t flags) const {
  size_t count = 0;
  REQUIRE(rknn_text_encode(model, text.data(), text.size(), flags, nullptr, 0, &count) == 0);
  Tokens tokens(count);
  REQUIRE(rknn_text_encode(model, text.data(), text.size(), flags, tokens.data(), count, &count) ==
          RKNN_SUCC);
  return tokens;
}

std::string SmallModel::decode(const Tokens& tokens, uint32_t flags) const {
  rknn_text_detokenizer detokenizer = 0;
  REQUIRE(rknn_text_detokenizer_create(model, flags, &detokenizer) == RKNN_SUCC);
  const char* text = nullptr;
  size_t size = 0;
  REQUIRE(rknn_text_detokenizer_push(detokenizer, tokens.data(), tokens.size(), &text, &size) == 0);
  std::string whole(text, size);
  REQUIRE(rknn_text_detokenizer_finish(detokenizer, &text, &size) == RKNN_SUCC);
  whole.append(text, size);
  REQUIRE(rknn_text_detokenizer_destroy(detokenizer) == RKNN_SUCC);
  return whole;
}

std::vector<float> SmallModel::run(rknn_text_decoder decoder, const Tokens& tokens) {
  std::vector<float> logits(kVocabulary);
  REQUIRE(rknn_text_decoder_run(decoder, tokens.data(), tokens.size(), logits.data(),
                                logits.size()) == RKNN_SUCC);
  return logits;
}

uint32_t SmallModel::length_of(rknn_text_decoder decoder) {
  auto info = ::rknn::defaults<rknn_text_decoder_info>();
  REQUIRE(rknn_text_decoder_get_info(decoder, &info) == RKNN_SUCC);
  return info.length;
}

rknn_text_generation_options SmallModel::exactly(uint32_t count) {
  auto options = ::rknn::defaults<rknn_text_generation_options>();
  options.flags = RKNN_TEXT_GENERATE_IGNORE_END;
  options.max_tokens = count;
  return options;
}

Generated SmallModel::generate(const std::string& prompt,
                               const rknn_text_generation_options& options) const {
  rknn_text_generation generation = 0;
  REQUIRE(rknn_text_generate(decoder, prompt.c_str(), &options, &generation) == RKNN_SUCC);
  return finish_generation(generation);
}

}  // namespace outcrop::test
