#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "text/gguf/shards.h"
#include "text/network/llama.h"
#include "text/tokenizer/chat_format.h"
#include "text/tokenizer/tokenizer.h"

namespace outcrop::text {

// All that a GGUF file holds. Safe from any thread.
class Model {
 public:
  struct Options {
    bool has_network = true;
    Precision narrowest = Precision::kInt8;
    std::string_view chat_format;  // In place of the file's.
  };

  Model(const std::string& path, const Options& options);

  const std::string& architecture() const { return architecture_; }
  const Tokenizer& tokenizer() const { return tokenizer_; }

  // "" if the file has no chat template, and "unknown" if it has one that we lack.
  const char* chat_format_name() const;
  std::vector<Token> encode_chat(const std::vector<Message>& messages) const;

  bool has_network() const { return network_.has_value(); }
  // Both throw if there is none. The second takes seconds at its first call.
  const Llama& network() const;
  const Llama& packed_network() const;

  // Of a decoder. 0 gives the model's context, and more than that throws.
  size_t checked_capacity(size_t capacity) const;

 private:
  Shards files_;
  std::string architecture_;
  Tokenizer tokenizer_;
  const ChatFormat* chat_format_ = nullptr;

  mutable std::mutex packing_;
  mutable bool is_packed_ = false;
  mutable std::optional<Llama> network_;
};

}  // namespace outcrop::text
