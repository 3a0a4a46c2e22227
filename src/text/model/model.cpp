#include "text/model/model.h"

#include "text/base/error.h"

namespace outcrop::text {
namespace {

constexpr char kChatTemplateKey[] = "tokenizer.chat_template";

// A foreign architecture tends to have a foreign tokenizer too, and is the better thing to name.
Shards open_files(const std::string& path, bool has_network) {
  if (!has_network) {
    return {path, GgufFile::Parts::kMetadata};
  }
  Shards files(path, GgufFile::Parts::kMetadataAndTensors);
  read_config(files.first());
  return files;
}

}  // namespace

Model::Model(const std::string& path, const Options& options)
    : files_(open_files(path, options.has_network)),
      architecture_(printable_name(files_.first().text("general.architecture"))),
      tokenizer_(files_.first()) {
  if (!options.chat_format.empty()) {
    chat_format_ = &chat_format_named(options.chat_format);
  } else if (files_.first().has(kChatTemplateKey)) {
    chat_format_ = recognise_chat_template(files_.first().text(kChatTemplateKey));
  }
  if (options.has_network) {
    network_ = read_llama(files_, tokenizer_.vocabulary().size(), options.narrowest);
  }
}

const char* Model::chat_format_name() const {
  if (chat_format_ != nullptr) {
    return chat_format_->name;
  }
  return files_.first().has(kChatTemplateKey) ? "unknown" : "";
}

std::vector<Token> Model::encode_chat(const std::vector<Message>& messages) const {
  if (chat_format_ == nullptr) {
    refuse_model(files_.first().has(kChatTemplateKey) ? "the file's chat template is not known"
                                                      : "the file has no chat template",
                 "; continue a plain text, or name a chat format: ", chat_format_names());
  }
  return tokenizer_.encode(write_chat(*chat_format_, messages, tokenizer_.vocabulary()),
                           Tokenizer::Start::kAdded);
}

const Llama& Model::network() const {
  if (!network_) {
    refuse_argument("the model has no weights; load it without RKNN_TEXT_MODEL_TOKENIZER_ONLY");
  }
  return *network_;
}

const Llama& Model::packed_network() const {
  const std::lock_guard lock(packing_);
  if (network_ && !is_packed_) {
    network_->pack();
    is_packed_ = true;
  }
  return network();
}

size_t Model::checked_capacity(size_t capacity) const {
  const size_t context = network().config.context;
  if (capacity > context) {
    refuse_argument("the capacity is ", capacity, ", but the model's context holds ", context);
  }
  return capacity == 0 ? context : capacity;
}

}  // namespace outcrop::text
