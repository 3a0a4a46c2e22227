// Continues a text with a llama model from a GGUF file. The matmul API does every weight product.
#include <CLI/CLI.hpp>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "llm/generate.h"
#include "llm/safe_text.h"

namespace example {
namespace {

// Ctrl-C ends the text after the next token, so that the summary is printed. A second one kills.
volatile std::sig_atomic_t is_interrupted = 0;

void note_interrupt(int signal) {
  is_interrupted = 1;
  std::signal(signal, SIG_DFL);
}

struct Options {
  std::string model;
  std::string prompt;
  int max_tokens = 256;
  bool prints_numbers = false;
};

const char* describe(StopReason reason) {
  switch (reason) {
    case StopReason::kTokenLimit: return "the limit of --max-tokens";
    case StopReason::kEndOfText: return "the end of the text";
    case StopReason::kContextFull: return "a full context";
    case StopReason::kInterrupted: return "an interrupt";
  }
  return "";
}

void print_now(const std::string& text) {
  std::fputs(text.c_str(), stdout);
  std::fflush(stdout);
}

std::string number_of(Token token) { return std::to_string(token) + " "; }

void print_prompt(const Options& options, const std::vector<Token>& prompt) {
  if (!options.prints_numbers) {
    print_now(options.prompt);
    return;
  }
  for (const Token token : prompt) {
    print_now(number_of(token));
  }
  print_now("\n");
}

void print_summary(const Generation& generation, uint64_t weight_bytes) {
  constexpr double kMegabyte = 1e6;
  std::fprintf(stderr, "weights: %.1f MB\n", static_cast<double>(weight_bytes) / kMegabyte);
  std::fprintf(stderr, "prompt: %zu tokens, %.2f tokens/s\n", generation.prompt.tokens,
               generation.prompt.tokens_per_second());
  std::fprintf(stderr, "generation: %zu tokens, %.2f tokens/s, stopped by %s\n",
               generation.new_tokens, generation.steps.tokens_per_second(),
               describe(generation.reason));
}

void continue_prompt(const Options& options) {
  const GgufFile file(options.model);
  const Llama model = read_llama(file);
  const Tokenizer tokenizer(file);
  const std::vector<Token> prompt = tokenizer.encode(options.prompt);
  check_prompt(prompt, model.config.context);  // Before the weights, which take seconds.
  Decoder decoder(model);

  Listener listener;
  listener.wants_to_stop = [] { return is_interrupted != 0; };
  listener.on_token = [&](Token token) {
    print_now(options.prints_numbers ? number_of(token)
                                     : without_controls(tokenizer.decode(token)));
  };
  std::signal(SIGINT, note_interrupt);
  print_prompt(options, prompt);
  const Generation generation = generate(decoder, tokenizer, prompt, options.max_tokens, listener);
  print_now("\n");
  print_summary(generation, model.packed_bytes());
}

int run(int argc, char** argv) {
  Options options;
  CLI::App app("Continues a text with a llama model, always taking the likeliest token");
  app.add_option("MODEL", options.model, "A GGUF file in F32, F16, Q8_0 or Q4_0")->required();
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
