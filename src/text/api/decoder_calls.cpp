// The functions of rknn_text.h for decoders.
#include "text/api/guard.h"
#include "text/api/objects.h"

namespace outcrop::text {
namespace {

template <typename Body>
int with_decoder(const char* function, rknn_text_decoder handle, const Body& body) {
  return guarded(function, [&] { decoders().find(handle)->use(body); });
}

}  // namespace

Handles<Exclusive<Decoder>>& decoders() {
  static auto& handles = *new Handles<Exclusive<Decoder>>("decoder");
  return handles;
}

RKNN_TEXT_EXPORT int rknn_text_decoder_create(rknn_text_model model,
                                              const rknn_text_decoder_options* options,
                                              rknn_text_decoder* decoder) {
  return guarded(__func__, [&] {
    uint64_t& handle = output_handle(decoder, "decoder");
    const size_t capacity = read_options(options).capacity;
    handle = decoders().add(std::make_shared<Exclusive<Decoder>>(models().find(model), capacity));
  });
}

RKNN_TEXT_EXPORT int rknn_text_decoder_get_info(rknn_text_decoder decoder,
                                                rknn_text_decoder_info* info) {
  return with_decoder(__func__, decoder, [&](const Decoder& own) {
    rknn_text_decoder_info& facts = output_struct(info, "info");
    facts.capacity = static_cast<uint32_t>(own.capacity());
    facts.length = static_cast<uint32_t>(own.text().size());
  });
}

RKNN_TEXT_EXPORT int rknn_text_decoder_run(rknn_text_decoder decoder, const rknn_text_token* tokens,
                                           size_t count, float* logits, size_t logit_count) {
  return with_decoder(__func__, decoder, [&](Decoder& own) {
    check_array(tokens, count, "tokens");
    const size_t needed = own.model()->tokenizer().vocabulary().size();
    if (logits != nullptr && logit_count < needed) {
      refuse_argument("`logit_count` is ", logit_count, ", but the vocabulary has ", needed);
    }
    own.run(tokens, count, logits);
  });
}

RKNN_TEXT_EXPORT int rknn_text_decoder_truncate(rknn_text_decoder decoder, uint32_t length) {
  return with_decoder(__func__, decoder, [&](Decoder& own) { own.truncate(length); });
}

RKNN_TEXT_EXPORT int rknn_text_decoder_reset(rknn_text_decoder decoder) {
  return with_decoder(__func__, decoder, [](Decoder& own) { own.reset(); });
}

RKNN_TEXT_EXPORT int rknn_text_decoder_destroy(rknn_text_decoder decoder) {
  return guarded(__func__, [&] { decoders().remove(decoder); });
}

}  // namespace outcrop::text
