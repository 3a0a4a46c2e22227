// rknn chat: text from a GGUF file, for one prompt or for each line that is typed.
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <iostream>
#include <iterator>

#include "base/text.h"
#include "rknn.hpp"
#include "rknn/checked.h"
#include "rknn/commands.h"
#include "rknn/report.h"
#include "rknn_text.h"

namespace outcrop::tool {
namespace {

// By rknn_text_finish_reason.
constexpr std::string_view kFinishReasons[] = {"",     "end",          "max_tokens",
                                               "stop", "context_full", "cancelled"};

volatile std::sig_atomic_t is_interrupted = 0;

// While it lives, Ctrl-C ends the reply and not the program.
class InterruptScope {
 public:
  InterruptScope() {
    is_interrupted = 0;
    previous_ = std::signal(SIGINT, [](int /*signal*/) { is_interrupted = 1; });
  }
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope() { std::signal(SIGINT, previous_); }

 private:
  void (*previous_)(int);
};

template <int (*destroy)(uint64_t)>
struct TextHandle {
  uint64_t value = 0;

  TextHandle() = default;
  TextHandle(const TextHandle&) = delete;
  TextHandle& operator=(const TextHandle&) = delete;
  ~TextHandle() {
    if (value != 0) {
      destroy(value);
    }
  }
};

// A model's text keeps its lines and tabs, but cannot steer the terminal.
void print_safely(std::string_view text) {
  while (!text.empty()) {
    const std::string_view plain = text.substr(0, text.find_first_of("\n\t"));
    const std::string_view separator = text.substr(plain.size(), 1);
    fmt::print("{}{}", printable(plain), separator);
    text.remove_prefix(plain.size() + separator.size());
  }
  std::fflush(stdout);
}

struct Reply {
  std::string text;
  int finish_reason = RKNN_TEXT_NOT_FINISHED;
  rknn_text_statistics statistics = ::rknn::defaults<rknn_text_statistics>();
};

Json describe(const Reply& reply) {
  const bool is_known = static_cast<size_t>(reply.finish_reason) < std::size(kFinishReasons);
  const rknn_text_statistics& counts = reply.statistics;
  return {{"text", reply.text},
          {"finish_reason", is_known ? kFinishReasons[reply.finish_reason] : "unknown"},
          {"prompt_tokens", counts.prompt_tokens + counts.cached_tokens},
          {"cached_tokens", counts.cached_tokens},
          {"new_tokens", counts.new_tokens},
          {"prompt_seconds", counts.prompt_seconds},
          {"generation_seconds", counts.step_seconds}};
}

class Conversation {
 public:
  explicit Conversation(const ChatOptions& options) : options_(options) {}

  Status open() {
    auto loading = ::rknn::defaults<rknn_text_model_options>();
    loading.chat_format = options_.chat_format.empty() ? nullptr : options_.chat_format.c_str();
    RETURN_IF_ERROR(checked(rknn_text_model_load(options_.model.c_str(), &loading, &model_.value)));
    auto info = ::rknn::defaults<rknn_text_model_info>();
    RETURN_IF_ERROR(checked(rknn_text_model_get_info(model_.value, &info)));
    is_chat_ = !options_.is_plain && *info.chat_format != '\0';
    if (!is_chat_ && !options_.system.empty()) {
      return Status::invalid_argument(
          "plain completion has no system message; leave --system out, or name a --chat-format");
    }
    return checked(rknn_text_decoder_create(model_.value, nullptr, &decoder_.value));
  }

  bool is_chat() const { return is_chat_; }
  void forget() { turns_.clear(); }

  // Prints the reply as it comes. A failure leaves the conversation as it was.
  Result<Reply> answer(const std::string& prompt) {
    TextHandle<rknn_text_generation_destroy> generation;
    RETURN_IF_ERROR(start(prompt, generation.value));
    const bool streams = !options_.prints_json;
    const InterruptScope scope;
    print_safely(streams && !is_chat_ ? prompt : "");
    Reply reply;
    while (reply.finish_reason == RKNN_TEXT_NOT_FINISHED) {
      if (is_interrupted != 0) {
        RETURN_IF_ERROR(checked(rknn_text_generation_cancel(generation.value)));
      }
      auto update = ::rknn::defaults<rknn_text_update>();
      RETURN_IF_ERROR(checked(rknn_text_generation_next(generation.value, &update)));
      reply.text.append(update.text, update.text_size);
      reply.finish_reason = update.finish_reason;
      print_safely({update.text, streams ? update.text_size : 0});
    }
    RETURN_IF_ERROR(
        checked(rknn_text_generation_get_statistics(generation.value, &reply.statistics)));
    streams ? print_safely("\n") : print_json_line(describe(reply));
    if (streams && reply.finish_reason == RKNN_TEXT_FINISH_CONTEXT_FULL) {
      print_problem("the text ends here, because the model's context is full");
    }
    turns_.emplace_back(prompt, reply.text);
    return reply;
  }

 private:
  Status start(const std::string& prompt, rknn_text_generation& generation) const {
    std::vector<const char*> stops;
    stops.reserve(options_.stops.size());
    for (const std::string& stop : options_.stops) {
      stops.push_back(stop.c_str());
    }
    auto sampling = ::rknn::defaults<rknn_text_generation_options>();
    sampling.max_tokens = options_.max_tokens;
    sampling.temperature = options_.temperature;
    sampling.top_k = options_.top_k;
    sampling.top_p = options_.top_p;
    sampling.repeat_penalty = options_.repeat_penalty;
    sampling.seed = options_.seed;
    sampling.stop = stops.data();
    sampling.stop_count = static_cast<uint32_t>(stops.size());
    if (!is_chat_) {
      return checked(rknn_text_generate(decoder_.value, prompt.c_str(), &sampling, &generation));
    }
    std::vector<rknn_text_message> messages;
    if (!options_.system.empty()) {
      messages.push_back({"system", options_.system.c_str()});
    }
    for (const auto& [question, reply] : turns_) {
      messages.push_back({"user", question.c_str()});
      messages.push_back({"assistant", reply.c_str()});
    }
    messages.push_back({"user", prompt.c_str()});
    return checked(rknn_text_generate_reply(decoder_.value, messages.data(), messages.size(),
                                            &sampling, &generation));
  }

  const ChatOptions& options_;
  TextHandle<rknn_text_model_destroy> model_;
  TextHandle<rknn_text_decoder_destroy> decoder_;
  bool is_chat_ = false;
  std::vector<std::pair<std::string, std::string>> turns_;
};

// Empty at the end of the input.
std::optional<std::string> read_line(bool has_terminal) {
  std::fputs(has_terminal ? "> " : "", stderr);
  std::string line;
  if (!std::getline(std::cin, line)) {
    std::fputs(has_terminal ? "\n" : "", stderr);
    return std::nullopt;
  }
  return ends_with(line, "\r") ? line.substr(0, line.size() - 1) : line;
}

Status converse(Conversation& conversation) {
  const bool has_terminal = ::isatty(STDIN_FILENO) != 0;
  if (has_terminal) {
    fmt::print(stderr, "{}. Ctrl-C stops a reply, and Ctrl-D leaves.\n",
               conversation.is_chat() ? "/clear starts a new conversation"
                                      : "Each line is continued as plain text");
  }
  Status outcome = Status::ok();
  while (const std::optional<std::string> line = read_line(has_terminal)) {
    if (*line == "/clear") {
      conversation.forget();
    } else if (!line->empty()) {
      const Status status = conversation.answer(*line).status();
      outcome = status.is_ok() ? outcome : status;
    }
  }
  return outcome;
}

}  // namespace

Status chat(const ChatOptions& options) {
  Conversation conversation(options);
  RETURN_IF_ERROR(conversation.open());
  if (!options.prompt) {
    return converse(conversation);
  }
  ASSIGN_OR_RETURN(const Reply reply, conversation.answer(*options.prompt));
  if (reply.finish_reason == RKNN_TEXT_FINISH_CANCELLED) {
    std::raise(SIGINT);  // So that a shell's loop around us ends too.
  }
  return Status::ok();
}

}  // namespace outcrop::tool
