#include "text/tokenizer/vocabulary.h"

#include <algorithm>
#include <iterator>

#include "text/base/error.h"

namespace outcrop::text {
namespace {

// A file names one end token, but a chat model has several, and some files mistype them.
constexpr std::string_view kEndingPieces[] = {"<|endoftext|>", "<|im_end|>", "<|end_of_text|>",
                                              "<|eot_id|>",    "<|eom_id|>", "<|end|>"};

TokenType type_numbered(double number) {
  const bool is_known = number >= static_cast<int>(TokenType::kNormal) &&
                        number <= static_cast<int>(TokenType::kByte);
  return is_known ? static_cast<TokenType>(static_cast<int>(number)) : TokenType::kUnused;
}

}  // namespace

Vocabulary::Vocabulary(const GgufFile& file, const Defaults& defaults)
    : pieces_(file.texts("tokenizer.ggml.tokens")), types_(pieces_.size()) {
  const std::vector<double> types = file.numbers("tokenizer.ggml.token_type");
  if (types.size() != size()) {
    refuse_model("the vocabulary's tokens and types differ in number");
  }
  tokens_.reserve(size());
  for (Token token = 0; static_cast<size_t>(token) < size(); ++token) {
    types_[token] = type_numbered(types[token]);
    if (std::count(std::begin(kEndingPieces), std::end(kEndingPieces), pieces_[token]) != 0) {
      types_[token] = TokenType::kControl;
      endings_.push_back(token);
    }
    if (!is_control(token)) {
      tokens_[pieces_[token]] = token;
    }
  }
  unknown_ = named(file, "unknown", defaults.unknown);
  end_ = named(file, "eos", defaults.end);
  for (const std::optional<Token> token : {end_, named(file, "eot"), named(file, "eom")}) {
    if (token) {
      endings_.push_back(*token);
    }
  }
  if (file.integer("tokenizer.ggml.add_bos_token", defaults.adds_start ? 1 : 0) != 0) {
    start_ = named(file, "bos", defaults.start);
    if (!start_) {
      refuse_model("the model wants a start token, but lacks tokenizer.ggml.bos_token_id");
    }
  }
}

std::optional<Token> Vocabulary::named(const GgufFile& file, const std::string& name,
                                       std::optional<Token> fallback) const {
  const std::string key = "tokenizer.ggml." + name + "_token_id";
  const std::optional<Token> token =
      file.has(key) ? static_cast<Token>(file.integer(key)) : fallback;
  if (token && static_cast<size_t>(*token) >= size()) {
    refuse_model(key, " is ", *token, ", outside the vocabulary");
  }
  return token;
}

void Vocabulary::check(const Token* tokens, size_t count) const {
  for (size_t index = 0; index < count; ++index) {
    if (tokens[index] < 0 || static_cast<size_t>(tokens[index]) >= size()) {
      refuse_argument("token ", tokens[index], " is not in the vocabulary, which has ", size());
    }
  }
}

bool Vocabulary::is_control(Token token) const {
  return types_[token] == TokenType::kControl || types_[token] == TokenType::kUnknown;
}

std::optional<Token> Vocabulary::find(std::string_view piece) const {
  const auto found = tokens_.find(piece);
  return found != tokens_.end() ? std::optional(found->second) : std::nullopt;
}

Token Vocabulary::stand_in_for(unsigned char byte) const {
  if (!unknown_) {
    refuse_argument("the text has the byte ", int{byte}, ", for which the vocabulary has no token");
  }
  return *unknown_;
}

bool Vocabulary::ends_text(Token token) const {
  return std::find(endings_.begin(), endings_.end(), token) != endings_.end();
}

}  // namespace outcrop::text
