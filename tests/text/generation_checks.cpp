// Generation: its ends, its sampling, and a chat's turns.
#include <catch2/catch.hpp>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <thread>

#include "text/small_model.h"

namespace outcrop::test {
namespace {

using Shares = std::map<rknn_text_token, double>;

Tokens likeliest_first(const std::vector<float>& logits) {
  Tokens tokens(logits.size());
  std::iota(tokens.begin(), tokens.end(), 0);
  std::sort(tokens.begin(), tokens.end(), [&](rknn_text_token one, rknn_text_token other) {
    return logits[one] > logits[other];
  });
  return tokens;
}

// The softmax of the likeliest `count` tokens.
Shares shares_of(const std::vector<float>& logits, size_t count, double temperature) {
  const Tokens order = likeliest_first(logits);
  Shares shares;
  double total = 0;
  for (size_t rank = 0; rank < count; ++rank) {
    total += shares[order[rank]] = std::exp(logits[order[rank]] / temperature);
  }
  for (auto& [token, share] : shares) {
    share /= total;
  }
  return shares;
}

TEST_CASE_METHOD(SmallModel, "by default each new token is the likeliest") {
  const Generated made = generate("the cat", exactly(20));
  CHECK(made.reason == RKNN_TEXT_FINISH_MAX_TOKENS);
  CHECK(made.text == decode(made.tokens, RKNN_TEXT_DETOKENIZE_CONTINUATION));
  CHECK(made.statistics.prompt_tokens == encode("the cat").size());
  CHECK(made.statistics.new_tokens == 20);
  CHECK(made.statistics.steps == 19);
  CHECK(made.statistics.step_matmul_seconds > 0);
  CHECK(made.statistics.step_matmul_seconds < made.statistics.step_seconds);
  const rknn_text_decoder other = new_decoder();
  Tokens next = encode("the cat");
  for (const rknn_text_token token : made.tokens) {
    CHECK(likeliest_first(run(other, next))[0] == token);
    next = {token};
  }
}

TEST_CASE_METHOD(SmallModel, "each sampling option draws by the shares that it should") {
  const std::vector<float> logits = run(new_decoder(), encode("a"));
  const Tokens order = likeliest_first(logits);
  Shares all = shares_of(logits, kVocabulary, 1);
  rknn_text_generation_options options = exactly(1);
  options.temperature = GENERATE(0.3F, 2.0F);
  // Each keeps the likeliest three.
  SECTION("top_k") { options.top_k = 3; }
  SECTION("top_p") { options.top_p = all[order[0]] + all[order[1]] + all[order[2]] / 2; }
  SECTION("min_p") { options.min_p = (all[order[2]] + all[order[3]]) / 2 / all[order[0]]; }
  constexpr int kDraws = 1000;
  Shares drawn;
  for (options.seed = 1; options.seed <= kDraws; ++options.seed) {
    drawn[generate("a", options).tokens.at(0)] += 1.0 / kDraws;
  }
  CHECK(drawn.size() == 3);
  for (const auto& [token, share] : shares_of(logits, 3, options.temperature)) {
    CHECK(drawn[token] == Approx(share).margin(0.05));
  }
}

TEST_CASE_METHOD(SmallModel, "a seed repeats its text, and no seed does not") {
  rknn_text_generation_options options = exactly(30);
  options.temperature = 1;
  CHECK(generate("a", options).tokens != generate("a", options).tokens);
  options.seed = 7;
  CHECK(generate("a", options).tokens == generate("a", options).tokens);
}

TEST_CASE_METHOD(SmallModel, "a penalty keeps tokens from repeating within its window") {
  const auto shortest_gap = [&](const rknn_text_generation_options& options) {
    const Tokens tokens = generate("a", options).tokens;
    ptrdiff_t gap = PTRDIFF_MAX;
    for (auto token = tokens.begin(); token != tokens.end(); ++token) {
      const auto again = std::find(token + 1, tokens.end(), *token);
      gap = again != tokens.end() ? std::min(gap, again - token) : gap;
    }
    return gap;
  };
  rknn_text_generation_options options = exactly(200);
  CHECK(shortest_gap(options) <= 30);
  options.repeat_penalty = 1000;
  options.repeat_window = 30;
  const ptrdiff_t gap = shortest_gap(options);
  CHECK(gap > 30);
  CHECK(gap < 64);
}

TEST_CASE_METHOD(SmallModel, "the text ends before a stop string, wherever tokens cut it") {
  rknn_text_generation_options options = exactly(40);
  options.repeat_penalty = 2;
  const std::string whole = generate("a", options).text;
  const auto starts_character = [&](size_t place) { return (whole[place] & 0xC0) != 0x80; };
  int checked = 0;
  for (size_t start = 0, size = 5; start + size < whole.size(); ++start) {
    const std::string stop = whole.substr(start, size);
    if (!starts_character(start) || !starts_character(start + size) ||
        stop.find('\0') != std::string::npos) {
      continue;
    }
    const std::string near_miss = stop + "not there";
    const char* strings[] = {near_miss.c_str(), stop.c_str()};
    options.stop = strings;
    options.stop_count = 1;
    CHECK(generate("a", options).text == whole);
    options.stop_count = 2;
    const Generated stopped = generate("a", options);
    CHECK(stopped.text == whole.substr(0, whole.find(stop)));
    CHECK(stopped.reason == RKNN_TEXT_FINISH_STOP_STRING);
    ++checked;
  }
  CHECK(checked > 10);
}

TEST_CASE_METHOD(SmallModel, "the text ends at an end token, of the text or of a turn") {
  rknn_text_generation_options options = exactly(3000);
  options.temperature = 100;
  options.seed = 3;
  Tokens expected = generate("a", options).tokens;
  const Tokens ends = {kEnd, kTurnEnd};
  expected.erase(std::find_first_of(expected.begin(), expected.end(), ends.begin(), ends.end()),
                 expected.end());
  options.flags = 0;
  const Generated made = generate("a", options);
  CHECK(made.reason == RKNN_TEXT_FINISH_END);
  CHECK(made.tokens == expected);
}

TEST_CASE_METHOD(SmallModel, "the text ends when the decoder is full") {
  decoder = new_decoder(10);
  const Generated made = generate("a", exactly(0));
  CHECK(made.reason == RKNN_TEXT_FINISH_CONTEXT_FULL);
  CHECK(made.tokens.size() == 9);
}

TEST_CASE_METHOD(SmallModel, "need 34: another thread cancels, and the decoder stays right") {
  const Generated expected = generate("a", exactly(5));
  const std::string prompt = GENERATE(std::string("a"), std::string(90000, '!'));
  const rknn_text_generation_options endless = exactly(0);
  rknn_text_generation generation = 0;
  REQUIRE(rknn_text_generate(decoder, prompt.c_str(), &endless, &generation) == RKNN_SUCC);
  std::thread canceller([generation] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    rknn_text_generation_cancel(generation);
  });
  const int reason = finish_generation(generation).reason;
  canceller.join();
  CHECK(reason == RKNN_TEXT_FINISH_CANCELLED);
  CHECK(generate("a", exactly(5)).tokens == expected.tokens);
}

TEST_CASE_METHOD(SmallModel, "a finished generation repeats its reason") {
  const rknn_text_generation_options options = exactly(1);
  rknn_text_generation generation = 0;
  REQUIRE(rknn_text_generate_from_tokens(decoder, &kStart, 1, &options, &generation) == RKNN_SUCC);
  auto update = ::rknn::defaults<rknn_text_update>();
  REQUIRE(rknn_text_generation_next(generation, &update) == RKNN_SUCC);
  REQUIRE(rknn_text_generation_cancel(generation) == RKNN_SUCC);
  const Generated rest = finish_generation(generation);
  CHECK(rest.reason == RKNN_TEXT_FINISH_MAX_TOKENS);
  CHECK(rest.tokens.empty());
  CHECK(rest.text.empty());
}

TEST_CASE_METHOD(SmallModel, "a chat's next turn computes only what is new") {
  const rknn_text_message messages[] = {
      {"system", "be brief"}, {"user", "a cat"}, {"assistant", "a dog"}, {"user", "why"}};
  const auto reply = [&](rknn_text_decoder own, size_t count) {
    const rknn_text_generation_options options = exactly(12);
    rknn_text_generation generation = 0;
    REQUIRE(rknn_text_generate_reply(own, messages, count, &options, &generation) == RKNN_SUCC);
    return finish_generation(generation);
  };
  const Generated first = reply(decoder, 2);
  const Generated second = reply(decoder, 4);
  const Generated afresh = reply(new_decoder(), 4);
  CHECK(second.tokens == afresh.tokens);
  CHECK(second.text == decode(second.tokens));
  CHECK(second.statistics.cached_tokens >= first.statistics.prompt_tokens);
  CHECK(second.statistics.cached_tokens + second.statistics.prompt_tokens ==
        afresh.statistics.prompt_tokens);
}

TEST_CASE_METHOD(SmallModel, "a generation notices that its decoder was given another text") {
  const rknn_text_generation_options options = exactly(0);
  rknn_text_generation generation = 0;
  REQUIRE(rknn_text_generate(decoder, "a cat", &options, &generation) == RKNN_SUCC);
  auto update = ::rknn::defaults<rknn_text_update>();
  REQUIRE(rknn_text_generation_next(generation, &update) == RKNN_SUCC);
  generate("the dog", exactly(9));
  LogCapture log;
  check_refusal(log, rknn_text_generation_next(generation, &update), RKNN_ERR_PARAM_INVALID,
                "another text");
  CHECK(rknn_text_generation_destroy(generation) == RKNN_SUCC);
}

TEST_CASE_METHOD(SmallModel, "bad options and prompts are named") {
  decoder = new_decoder(4);
  rknn_text_generation_options options = exactly(1);
  LogCapture log;
  const auto refused = [&](const Tokens& prompt, const char* words) {
    rknn_text_generation generation = 1;
    check_refusal(log,
                  rknn_text_generate_from_tokens(decoder, prompt.data(), prompt.size(), &options,
                                                 &generation),
                  RKNN_ERR_PARAM_INVALID, words);
    CHECK(generation == 0);
    options = exactly(1);
  };
  refused({}, "the prompt has no tokens");
  refused(Tokens(5), "the prompt has 5 tokens, but the model's context holds 4");
  refused({-2}, "token -2 is not in the vocabulary");
  options.temperature = NAN;
  refused({1}, "temperature is nan");
  options.top_p = 1.5;
  refused({1}, "top_p is 1.5");
  options.min_p = -1;
  refused({1}, "min_p is -1");
  options.repeat_penalty = INFINITY;
  refused({1}, "repeat_penalty is inf");
  options.stop_count = 1;
  refused({1}, "`stop` is NULL");
  for (const char* stop : {"", "\xC3"}) {
    options.stop = &stop;
    options.stop_count = 1;
    refused({1}, "is empty or not UTF-8");
  }
}

}  // namespace
}  // namespace outcrop::test
