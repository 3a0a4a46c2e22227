// The functions of rknn_text.h for generation.
#include "text/api/guard.h"
#include "text/api/objects.h"
#include "text/generation/generation.h"

namespace outcrop::text {
namespace {

Handles<Exclusive<Generation>>& generations() {
  static auto& handles = *new Handles<Exclusive<Generation>>("generation");
  return handles;
}

enum class Purpose { kContinuation, kReply };

Generation::Options translate(const rknn_text_generation_options& given, Purpose purpose) {
  check_flags(given.flags, RKNN_TEXT_GENERATE_IGNORE_END);
  check_array(given.stop, given.stop_count, "stop");
  Generation::Options options;
  options.sampling = {given.temperature,    given.top_k,         given.top_p, given.min_p,
                      given.repeat_penalty, given.repeat_window, given.seed};
  for (uint32_t index = 0; index < given.stop_count; ++index) {
    check_pointer(given.stop[index], "stop[i]");
    options.stop_strings.emplace_back(given.stop[index]);
  }
  options.max_tokens = given.max_tokens;
  options.ignores_end = (given.flags & RKNN_TEXT_GENERATE_IGNORE_END) != 0;
  options.is_reply = purpose == Purpose::kReply;
  return options;
}

// `prompt_for` takes the decoder's model, and gives tokens.
template <typename PromptFor>
int start(const char* function, rknn_text_decoder decoder, Purpose purpose,
          const rknn_text_generation_options* options, rknn_text_generation* generation,
          const PromptFor& prompt_for) {
  return guarded(function, [&] {
    uint64_t& handle = output_handle(generation, "generation");
    const std::shared_ptr<Exclusive<Decoder>> found = decoders().find(decoder);
    std::vector<Token> prompt = prompt_for(*found->without_waiting().model());
    handle = generations().add(std::make_shared<Exclusive<Generation>>(
        found, std::move(prompt), translate(read_options(options), purpose)));
  });
}

template <typename Body>
int with_generation(const char* function, rknn_text_generation handle, const Body& body) {
  return guarded(function, [&] { generations().find(handle)->use(body); });
}

}  // namespace

RKNN_TEXT_EXPORT int rknn_text_generate(rknn_text_decoder decoder, const char* prompt,
                                        const rknn_text_generation_options* options,
                                        rknn_text_generation* generation) {
  const auto encode = [&](const Model& model) {
    check_pointer(prompt, "prompt");
    return model.tokenizer().encode({prompt, MarkedText::Control::kRead}, Tokenizer::Start::kAdded);
  };
  return start(__func__, decoder, Purpose::kContinuation, options, generation, encode);
}

RKNN_TEXT_EXPORT int rknn_text_generate_from_tokens(rknn_text_decoder decoder,
                                                    const rknn_text_token* prompt, size_t count,
                                                    const rknn_text_generation_options* options,
                                                    rknn_text_generation* generation) {
  const auto copy = [&](const Model& /*model*/) {
    check_array(prompt, count, "prompt");
    return std::vector<Token>(prompt, prompt + count);
  };
  return start(__func__, decoder, Purpose::kContinuation, options, generation, copy);
}

RKNN_TEXT_EXPORT int rknn_text_generate_reply(rknn_text_decoder decoder,
                                              const rknn_text_message* messages,
                                              size_t message_count,
                                              const rknn_text_generation_options* options,
                                              rknn_text_generation* generation) {
  const auto encode = [&](const Model& model) {
    return model.encode_chat(read_messages(messages, message_count));
  };
  return start(__func__, decoder, Purpose::kReply, options, generation, encode);
}

RKNN_TEXT_EXPORT int rknn_text_generation_next(rknn_text_generation generation,
                                               rknn_text_update* update) {
  return with_generation(__func__, generation, [&](Generation& own) {
    rknn_text_update& news = output_struct(update, "update");
    const Generation::Update& step = own.next();
    news.token = step.token;
    news.text = step.text.c_str();
    news.text_size = step.text.size();
    news.finish_reason = step.reason;
  });
}

RKNN_TEXT_EXPORT int rknn_text_generation_cancel(rknn_text_generation generation) {
  return guarded(__func__, [&] { generations().find(generation)->without_waiting().cancel(); });
}

RKNN_TEXT_EXPORT int rknn_text_generation_get_statistics(rknn_text_generation generation,
                                                         rknn_text_statistics* statistics) {
  return with_generation(__func__, generation, [&](const Generation& own) {
    const uint32_t struct_size = output_struct(statistics, "statistics").struct_size;
    *statistics = own.statistics();
    statistics->struct_size = struct_size;
  });
}

RKNN_TEXT_EXPORT int rknn_text_generation_destroy(rknn_text_generation generation) {
  return guarded(__func__, [&] { generations().remove(generation); });
}

}  // namespace outcrop::text
