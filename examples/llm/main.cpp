// Continues a text with a model from a GGUF file, through rknn_text.h.
#include <CLI/CLI.hpp>

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "common/interrupt.h"
#include "rknn.hpp"
#include "rknn_text.h"

namespace example {
namespace {

struct Options {
  std::string model;
  std::string prompt;
  int max_tokens = 256;
  bool prints_numbers = false;
};

// The library has logged the cause.
void check(int code) {
  if (code != RKNN_SUCC) {
    std::exit(EXIT_FAILURE);
  }
}

// Without the control characters, which a terminal would obey.
void print_text(std::string_view text) {
  for (const unsigned char byte : text) {
    if (std::iscntrl(byte) == 0 || byte == '\n' || byte == '\t') {
      std::putchar(byte);
    }
  }
}

void print_tokens(rknn_text_model model, const std::string& text) {
  constexpr uint32_t kFlags = RKNN_TEXT_ENCODE_START | RKNN_TEXT_ENCODE_CONTROL;
  size_t count = 0;
  check(rknn_text_encode(model, text.data(), text.size(), kFlags, nullptr, 0, &count));
  std::vector<rknn_text_token> tokens(count);
  check(rknn_text_encode(model, text.data(), text.size(), kFlags, tokens.data(), count, &count));
  for (const rknn_text_token token : tokens) {
    std::printf("%d ", token);
  }
  std::putchar('\n');
}

// The result is the reason for which the text ended.
int stream(rknn_text_generation generation, const Options& options) {
  auto update = rknn::defaults<rknn_text_update>();
  while (update.finish_reason == RKNN_TEXT_NOT_FINISHED) {
    std::fflush(stdout);
    if (is_interrupted != 0) {
      check(rknn_text_generation_cancel(generation));
    }
    check(rknn_text_generation_next(generation, &update));
    if (options.max_tokens == 0) {
      continue;
    }
    if (!options.prints_numbers) {
      print_text({update.text, update.text_size});
    } else if (update.token != RKNN_TEXT_NO_TOKEN) {
      std::printf("%d ", update.token);
    }
  }
  return update.finish_reason;
}

const char* describe(int reason) {
  switch (reason) {
    case RKNN_TEXT_FINISH_MAX_TOKENS: return "the limit of --max-tokens";
    case RKNN_TEXT_FINISH_CONTEXT_FULL: return "a full context";
    case RKNN_TEXT_FINISH_CANCELLED: return "an interrupt";
    default: return "the end of the text";
  }
}

void print_summary(rknn_text_model model, rknn_text_generation generation, int reason,
                   uint32_t max_tokens) {
  constexpr double kMegabyte = 1e6;
  constexpr double kPercent = 100;
  auto info = rknn::defaults<rknn_text_model_info>();
  check(rknn_text_model_get_info(model, &info));
  auto done = rknn::defaults<rknn_text_statistics>();
  check(rknn_text_generation_get_statistics(generation, &done));
  const auto per = [](double amount, double seconds) { return seconds > 0 ? amount / seconds : 0; };
  std::fprintf(stderr, "weights: %.1f MB\n", static_cast<double>(info.weight_bytes) / kMegabyte);
  std::fprintf(stderr, "prompt: %u tokens, %.2f tokens/s\n", done.prompt_tokens,
               per(done.prompt_tokens, done.prompt_seconds));
  std::fprintf(stderr, "generation: %u tokens, %.2f tokens/s, stopped by %s\n",
               std::min(done.new_tokens, max_tokens), per(done.steps, done.step_seconds),
               describe(reason));
  std::fprintf(stderr, "in matmul: %.1f%% of the prompt, %.1f%% of generation\n",
               kPercent * per(done.prompt_matmul_seconds, done.prompt_seconds),
               kPercent * per(done.step_matmul_seconds, done.step_seconds));
}

void continue_prompt(const Options& options) {
  rknn_text_model model = 0;
  check(rknn_text_model_load(options.model.c_str(), nullptr, &model));
  rknn_text_decoder decoder = 0;
  check(rknn_text_decoder_create(model, nullptr, &decoder));
  auto limits = rknn::defaults<rknn_text_generation_options>();
  limits.max_tokens = std::max(options.max_tokens, 1);  // To the library, 0 is no limit.
  rknn_text_generation generation = 0;
  check(rknn_text_generate(decoder, options.prompt.c_str(), &limits, &generation));

  catch_first_interrupt();
  if (options.prints_numbers) {
    print_tokens(model, options.prompt);
  } else {
    std::fputs(options.prompt.c_str(), stdout);
  }
  const int reason = stream(generation, options);
  std::putchar('\n');
  std::fflush(stdout);
  print_summary(model, generation, reason, options.max_tokens);

  rknn_text_generation_destroy(generation);
  rknn_text_decoder_destroy(decoder);
  rknn_text_model_destroy(model);
}

int run(int argc, char** argv) {
  Options options;
  CLI::App app("Continues a text with a Llama or Qwen model, always taking the likeliest token");
  app.add_option("MODEL", options.model, "A GGUF file, or the first of its shards")->required();
  app.add_option("PROMPT,--prompt", options.prompt, "The text to continue");
  app.add_option("-n,--max-tokens", options.max_tokens, "Stop after this many new tokens")
      ->check(CLI::Range(0, INT32_MAX))
      ->capture_default_str();
  app.add_flag("--tokens", options.prints_numbers,
               "Print the tokens' numbers: a line for the prompt, and one for the rest");
  CLI11_PARSE(app, argc, argv);
  continue_prompt(options);
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace example

int main(int argc, char** argv) {
  try {
    return example::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return EXIT_FAILURE;
  }
}
