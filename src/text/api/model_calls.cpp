// The functions of rknn_text.h for models, and between text and tokens.
#include <algorithm>

#include "text/api/guard.h"
#include "text/api/objects.h"
#include "text/tokenizer/detokenizer.h"

namespace outcrop::text {
namespace {

struct TextStream {
  TextStream(std::shared_ptr<const Model> owner, Detokenizer::Options options)
      : model(std::move(owner)), detokenizer(model->tokenizer(), options) {}

  std::shared_ptr<const Model> model;
  Detokenizer detokenizer;
  std::string last_text;
};

Handles<Exclusive<TextStream>>& text_streams() {
  static auto& handles = *new Handles<Exclusive<TextStream>>("detokenizer");
  return handles;
}

// `produce` takes the detokenizer, and gives text.
template <typename Produce>
void give_text(rknn_text_detokenizer handle, const char** text, size_t* size, Produce produce) {
  text_streams().find(handle)->use([&](TextStream& stream) {
    check_pointer(text, "text");
    stream.last_text = produce(stream.detokenizer);
    *text = stream.last_text.c_str();
    if (size != nullptr) {
      *size = stream.last_text.size();
    }
  });
}

void give_tokens(const std::vector<Token>& found, Token* tokens, size_t capacity, size_t* count) {
  check_pointer(count, "count");
  *count = found.size();
  if (tokens == nullptr) {
    return;
  }
  if (found.size() > capacity) {
    refuse_argument("there are ", found.size(), " tokens, but `capacity` is ", capacity);
  }
  std::copy(found.begin(), found.end(), tokens);
}

}  // namespace

Handles<const Model>& models() {
  static auto& handles = *new Handles<const Model>("model");
  return handles;
}

std::vector<Message> read_messages(const rknn_text_message* messages, size_t count) {
  check_array(messages, count, "messages");
  std::vector<Message> read(count);
  for (size_t index = 0; index < count; ++index) {
    check_pointer(messages[index].role, "role");
    check_pointer(messages[index].content, "content");
    read[index] = {messages[index].role, messages[index].content};
  }
  return read;
}

RKNN_TEXT_EXPORT const char* rknn_text_last_error() { return last_error(); }

RKNN_TEXT_EXPORT int rknn_text_model_load(const char* path, const rknn_text_model_options* options,
                                          rknn_text_model* model) {
  return guarded(__func__, [&] {
    uint64_t& handle = output_handle(model, "model");
    check_pointer(path, "path");
    const rknn_text_model_options given = read_options(options);
    check_flags(given.flags, RKNN_TEXT_MODEL_TOKENIZER_ONLY | RKNN_TEXT_MODEL_FLOAT16);
    Model::Options wanted;
    wanted.has_network = (given.flags & RKNN_TEXT_MODEL_TOKENIZER_ONLY) == 0;
    wanted.narrowest =
        (given.flags & RKNN_TEXT_MODEL_FLOAT16) != 0 ? Precision::kFloat16 : Precision::kInt8;
    wanted.chat_format = given.chat_format != nullptr ? given.chat_format : "";
    handle = models().add(std::make_shared<const Model>(path, wanted));
  });
}

RKNN_TEXT_EXPORT int rknn_text_model_get_info(rknn_text_model model, rknn_text_model_info* info) {
  return guarded(__func__, [&] {
    const std::shared_ptr<const Model> found = models().find(model);
    rknn_text_model_info& facts = output_struct(info, "info");
    const Vocabulary& vocabulary = found->tokenizer().vocabulary();
    const Llama* network = found->has_network() ? &found->network() : nullptr;
    facts.vocabulary_size = static_cast<uint32_t>(vocabulary.size());
    facts.context_length = network != nullptr ? static_cast<uint32_t>(network->config.context) : 0;
    facts.start_token = vocabulary.start().value_or(RKNN_TEXT_NO_TOKEN);
    facts.weight_bytes = network != nullptr ? network->memory.reserved_bytes() : 0;
    facts.architecture = found->architecture().c_str();
    facts.chat_format = found->chat_format_name();
  });
}

RKNN_TEXT_EXPORT int rknn_text_model_destroy(rknn_text_model model) {
  return guarded(__func__, [&] { models().remove(model); });
}

RKNN_TEXT_EXPORT int rknn_text_encode(rknn_text_model model, const char* text, size_t size,
                                      uint32_t flags, rknn_text_token* tokens, size_t capacity,
                                      size_t* count) {
  return guarded(__func__, [&] {
    const std::shared_ptr<const Model> found = models().find(model);
    check_array(text, size, "text");
    check_flags(flags, RKNN_TEXT_ENCODE_START | RKNN_TEXT_ENCODE_CONTROL);
    const auto control = (flags & RKNN_TEXT_ENCODE_CONTROL) != 0 ? MarkedText::Control::kRead
                                                                 : MarkedText::Control::kLiteral;
    const auto start = (flags & RKNN_TEXT_ENCODE_START) != 0 ? Tokenizer::Start::kAdded
                                                             : Tokenizer::Start::kOmitted;
    give_tokens(found->tokenizer().encode({{text, size}, control}, start), tokens, capacity, count);
  });
}

RKNN_TEXT_EXPORT int rknn_text_encode_chat(rknn_text_model model, const rknn_text_message* messages,
                                           size_t message_count, rknn_text_token* tokens,
                                           size_t capacity, size_t* count) {
  return guarded(__func__, [&] {
    const std::shared_ptr<const Model> found = models().find(model);
    give_tokens(found->encode_chat(read_messages(messages, message_count)), tokens, capacity,
                count);
  });
}

RKNN_TEXT_EXPORT int rknn_text_detokenizer_create(rknn_text_model model, uint32_t flags,
                                                  rknn_text_detokenizer* detokenizer) {
  return guarded(__func__, [&] {
    uint64_t& handle = output_handle(detokenizer, "detokenizer");
    check_flags(flags, RKNN_TEXT_DETOKENIZE_CONTINUATION | RKNN_TEXT_DETOKENIZE_CONTROL);
    Detokenizer::Options options;
    options.is_continuation = (flags & RKNN_TEXT_DETOKENIZE_CONTINUATION) != 0;
    options.writes_control = (flags & RKNN_TEXT_DETOKENIZE_CONTROL) != 0;
    handle =
        text_streams().add(std::make_shared<Exclusive<TextStream>>(models().find(model), options));
  });
}

RKNN_TEXT_EXPORT int rknn_text_detokenizer_push(rknn_text_detokenizer detokenizer,
                                                const rknn_text_token* tokens, size_t count,
                                                const char** text, size_t* size) {
  return guarded(__func__, [&] {
    check_array(tokens, count, "tokens");
    give_text(detokenizer, text, size, [&](Detokenizer& own) { return own.push(tokens, count); });
  });
}

RKNN_TEXT_EXPORT int rknn_text_detokenizer_finish(rknn_text_detokenizer detokenizer,
                                                  const char** text, size_t* size) {
  return guarded(__func__, [&] {
    give_text(detokenizer, text, size, [](Detokenizer& own) { return own.finish(); });
  });
}

RKNN_TEXT_EXPORT int rknn_text_detokenizer_destroy(rknn_text_detokenizer detokenizer) {
  return guarded(__func__, [&] { text_streams().remove(detokenizer); });
}

}  // namespace outcrop::text
