// A generated model with ChatML, and rknn_text.h in the terms of a test.
#pragma once

#include <string>
#include <vector>

#include "rknn.hpp"
#include "rknn_text.h"
#include "support/surroundings.h"

namespace outcrop::test {

using Tokens = std::vector<rknn_text_token>;

// All updates of a generation, joined.
struct Generated {
  Tokens tokens;
  std::string text;
  int reason = RKNN_TEXT_NOT_FINISHED;
  rknn_text_statistics statistics = ::rknn::defaults<rknn_text_statistics>();
};

// Runs it to its end, and destroys it.
Generated finish_generation(rknn_text_generation generation);

// Checks a call's code, and that it logged one line, which holds `words`.
void check_refusal(LogCapture& log, int code, int expected, const std::string& words);

class SmallModel {
 public:
  static constexpr size_t kVocabulary = 400;
  static constexpr rknn_text_token kStart = 1;
  static constexpr rknn_text_token kEnd = 2;
  static constexpr rknn_text_token kFirstByte = 3;
  static constexpr rknn_text_token kTurnStart = 398;
  static constexpr rknn_text_token kTurnEnd = 399;

  SmallModel();
  SmallModel(const SmallModel&) = delete;
  SmallModel& operator=(const SmallModel&) = delete;
  ~SmallModel();

  // It lasts as long as this.
  rknn_text_decoder new_decoder(uint32_t capacity = 0);

  Tokens encode(const std::string& text, uint32_t flags = RKNN_TEXT_ENCODE_START) const;
  std::string decode(const Tokens& tokens, uint32_t flags = 0) const;

  static std::vector<float> run(rknn_text_decoder decoder, const Tokens& tokens);
  static uint32_t length_of(rknn_text_decoder decoder);

  // Options that go on for so many tokens, whatever they are.
  static rknn_text_generation_options exactly(uint32_t count);
  Generated generate(const std::string& prompt, const rknn_text_generation_options& options) const;

  rknn_text_model model = 0;
  rknn_text_decoder decoder = 0;

 private:
  std::vector<rknn_text_decoder> decoders_;
};

}  // namespace outcrop::test
