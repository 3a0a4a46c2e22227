// Decoders. The model is int8, whose sums are exact, so batching changes no logit.
#include <catch2/catch.hpp>

#include <future>

#include "text/small_model.h"

namespace outcrop::test {
namespace {

Tokens counting(size_t count, rknn_text_token first = 0) {
  Tokens tokens(count);
  for (size_t index = 0; index < count; ++index) {
    tokens[index] = static_cast<rknn_text_token>((first + index) % SmallModel::kVocabulary);
  }
  return tokens;
}

TEST_CASE_METHOD(SmallModel, "a text has the same logits in one piece and token by token") {
  // The longest is worth threads for attention.
  const Tokens text = counting(GENERATE(1, 2, 63, 64, 65, 150, 1200));
  std::vector<float> logits;
  for (const rknn_text_token token : text) {
    logits = run(decoder, {token});
  }
  CHECK(run(new_decoder(), text) == logits);
  CHECK(length_of(decoder) == text.size());
}

TEST_CASE_METHOD(SmallModel, "truncating and resetting leave no trace") {
  const std::vector<float> expected = run(new_decoder(), counting(70));
  run(decoder, counting(60));
  CHECK(run(decoder, counting(90, 200)) != expected);
  REQUIRE(rknn_text_decoder_truncate(decoder, 60) == RKNN_SUCC);
  CHECK(run(decoder, counting(10, 60)) == expected);
  REQUIRE(rknn_text_decoder_reset(decoder) == RKNN_SUCC);
  CHECK(length_of(decoder) == 0);
  CHECK(run(decoder, counting(70)) == expected);
}

TEST_CASE_METHOD(SmallModel, "a refused run appends nothing") {
  const rknn_text_decoder small = new_decoder(8);
  run(small, counting(5));
  std::vector<float> logits(kVocabulary);
  LogCapture log;
  const auto refused = [&](const Tokens& tokens, size_t room, const char* words) {
    check_refusal(log,
                  rknn_text_decoder_run(small, tokens.data(), tokens.size(), logits.data(), room),
                  RKNN_ERR_PARAM_INVALID, words);
  };
  refused({}, kVocabulary, "no tokens");
  refused(counting(4), kVocabulary, "has 5 tokens and would get 4 more, but the context holds 8");
  refused({5, 400}, kVocabulary, "token 400 is not in the vocabulary");
  refused({5}, kVocabulary - 1, "`logit_count` is 399");
  check_refusal(log, rknn_text_decoder_truncate(small, 6), RKNN_ERR_PARAM_INVALID, "cannot keep 6");
  CHECK(run(small, counting(3, 5)) == run(decoder, counting(8)));
}

TEST_CASE_METHOD(SmallModel, "a decoder holds no more than the model's context") {
  auto options = ::rknn::defaults<rknn_text_decoder_options>();
  options.capacity = 100001;
  rknn_text_decoder refused = 0;
  LogCapture log;
  check_refusal(log, rknn_text_decoder_create(model, &options, &refused), RKNN_ERR_PARAM_INVALID,
                "the model's context holds 100000");
}

TEST_CASE_METHOD(SmallModel,
                 "weights that were packed for one SoC are not multiplied as another's") {
  const ScopedVariable soc("RKNN_SOC", "rk3566");
  rknn_text_decoder refused = 0;
  LogCapture log;
  CHECK(rknn_text_decoder_create(model, nullptr, &refused) == RKNN_ERR_PARAM_INVALID);
  CHECK_THAT(rknn_text_last_error(), Catch::Contains("another RKNN_SOC"));
}

TEST_CASE_METHOD(SmallModel, "threads make and run decoders of one model at once") {
  rknn_text_model shared = 0;
  REQUIRE(rknn_text_model_load(OUTCROP_TEXT_MODEL, nullptr, &shared) == RKNN_SUCC);
  constexpr size_t kLength = 100;
  // Catch's macros are for one thread. A failure leaves the logits wrong.
  const auto logits_after = [shared](rknn_text_token first) {
    std::vector<float> logits(kVocabulary);
    rknn_text_decoder own = 0;
    rknn_text_decoder_create(shared, nullptr, &own);
    for (const rknn_text_token token : counting(kLength, first)) {
      rknn_text_decoder_run(own, &token, 1, logits.data(), logits.size());
    }
    rknn_text_decoder_destroy(own);
    return logits;
  };
  std::future<std::vector<float>> results[4];
  for (rknn_text_token first = 0; first < 4; ++first) {
    results[first] = std::async(std::launch::async, logits_after, first);
  }
  for (rknn_text_token first = 0; first < 4; ++first) {
    CHECK(results[first].get() == run(new_decoder(), counting(kLength, first)));
  }
  CHECK(rknn_text_model_destroy(shared) == RKNN_SUCC);
}

}  // namespace
}  // namespace outcrop::test
