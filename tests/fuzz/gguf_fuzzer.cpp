// GGUF files: text goes through the tokenizer and back, and the network writes a few tokens.
#include <cstring>

#include "fuzz/harness.h"
#include "rknn.hpp"
#include "rknn_text.h"

namespace outcrop::fuzz {
namespace {

constexpr char kText[] = "<s>ab a's 12\n\xE4\xB8\x96\xFF<|im_end|>";

void use_tokenizer(rknn_text_model model) {
  auto info = ::rknn::defaults<rknn_text_model_info>();
  require(rknn_text_model_get_info(model, &info) == RKNN_SUCC, "a model describes itself");
  std::vector<rknn_text_token> tokens(4 * sizeof(kText));
  size_t count = 0;
  rknn_text_encode(model, kText, std::strlen(kText),
                   RKNN_TEXT_ENCODE_START | RKNN_TEXT_ENCODE_CONTROL, tokens.data(), tokens.size(),
                   &count);
  const rknn_text_message messages[] = {{"system", "a"}, {"user", "b"}, {"assistant", "c"}};
  rknn_text_encode_chat(model, messages, std::size(messages), nullptr, 0, &count);
  for (uint32_t token = 0; token < info.vocabulary_size; ++token) {
    tokens.push_back(static_cast<rknn_text_token>(token));
  }
  rknn_text_detokenizer detokenizer = 0;
  const char* text = nullptr;
  rknn_text_detokenizer_create(model, RKNN_TEXT_DETOKENIZE_CONTROL, &detokenizer);
  rknn_text_detokenizer_push(detokenizer, tokens.data(), tokens.size(), &text, nullptr);
  rknn_text_detokenizer_destroy(detokenizer);
}

void generate(rknn_text_model model) {
  rknn_text_decoder decoder = 0;
  if (rknn_text_decoder_create(model, nullptr, &decoder) != RKNN_SUCC) {
    return;
  }
  auto options = ::rknn::defaults<rknn_text_generation_options>();
  options.max_tokens = 2;
  options.temperature = 1;
  options.top_p = 0.9F;
  options.repeat_penalty = 1.1F;
  options.seed = 1;
  rknn_text_generation generation = 0;
  if (rknn_text_generate(decoder, "ab", &options, &generation) == RKNN_SUCC) {
    auto update = ::rknn::defaults<rknn_text_update>();
    while (rknn_text_generation_next(generation, &update) == RKNN_SUCC &&
           update.finish_reason == RKNN_TEXT_NOT_FINISHED) {
    }
    rknn_text_generation_destroy(generation);
  }
  rknn_text_decoder_destroy(decoder);
}

// False if the file is refused.
bool use_model(const std::string& path, uint32_t flags) {
  auto options = ::rknn::defaults<rknn_text_model_options>();
  options.flags = flags;
  rknn_text_model model = 0;
  if (rknn_text_model_load(path.c_str(), &options, &model) != RKNN_SUCC) {
    return false;
  }
  use_tokenizer(model);
  generate(model);
  rknn_text_model_destroy(model);
  return true;
}

}  // namespace
}  // namespace outcrop::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const outcrop::fuzz::MemoryFile file(data, size);
  const bool is_wide = outcrop::fuzz::variant_of(data, size) % 4 == 0;
  if (!outcrop::fuzz::use_model(file.path(), is_wide ? RKNN_TEXT_MODEL_FLOAT16 : 0)) {
    outcrop::fuzz::use_model(file.path(), RKNN_TEXT_MODEL_TOKENIZER_ONLY);
  }
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  return outcrop::fuzz::mutate_in_place(data, size, room, seed);
}
