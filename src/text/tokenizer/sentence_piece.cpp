#include <cstdio>
#include <cstdlib>

#include "text/base/error.h"
#include "text/base/utf8.h"
#include "text/tokenizer/merger.h"
#include "text/tokenizer/subwords.h"

namespace outcrop::text {
namespace {

constexpr std::string_view kSpaceMark = "\u2581";
constexpr std::string_view kBytePrefix = "<0x";
// SentencePiece's own numbers for <unk>, <s> and </s>.
constexpr Vocabulary::Defaults kSentencePieceDefaults = {0, 1, 2, true};

class SentencePiece final : public Subwords {
 public:
  explicit SentencePiece(const GgufFile& file)
      : vocabulary_(file, kSentencePieceDefaults),
        scores_(file.numbers("tokenizer.ggml.scores")),
        adds_space_(file.integer("tokenizer.ggml.add_space_prefix", 1) != 0) {
    if (scores_.size() != vocabulary_.size()) {
      refuse_model("the vocabulary's tokens and scores differ in number");
    }
  }

  const Vocabulary& vocabulary() const override { return vocabulary_; }
  bool adds_space() const override { return adds_space_; }

  void encode(std::string_view text, std::vector<Token>& tokens) const override {
    const std::string spaced = (adds_space_ ? " " : "") + std::string(text);
    const std::string marked = replace_all(spaced, " ", kSpaceMark);
    const auto score = [this](std::string_view pair, size_t /*left_size*/) {
      const std::optional<Token> token = vocabulary_.find(pair);
      return token ? std::optional(scores_[*token]) : std::nullopt;
    };
    for (const std::string_view symbol : merge_characters(marked, score)) {
      if (const std::optional<Token> token = vocabulary_.find(symbol)) {
        tokens.push_back(*token);
        continue;
      }
      for (const char byte : symbol) {
        tokens.push_back(token_of_byte(byte));
      }
    }
  }

  std::string decode(Token token) const override {
    constexpr int kHexadecimal = 16;
    const std::string piece(vocabulary_.piece(token));
    if (vocabulary_.type(token) == TokenType::kByte && piece.size() > kBytePrefix.size()) {
      return {static_cast<char>(std::strtol(&piece[kBytePrefix.size()], nullptr, kHexadecimal))};
    }
    return replace_all(piece, kSpaceMark, " ");
  }

 private:
  Token token_of_byte(unsigned char byte) const {
    char name[sizeof("<0xFF>")];
    std::snprintf(name, sizeof(name), "<0x%02X>", byte);
    const std::optional<Token> token = vocabulary_.find(name);
    return token ? *token : vocabulary_.stand_in_for(byte);
  }

  Vocabulary vocabulary_;
  std::vector<double> scores_;
  bool adds_space_;
};

}  // namespace

std::unique_ptr<Subwords> read_sentence_piece(const GgufFile& file) {
  return std::make_unique<SentencePiece>(file);
}

}  // namespace outcrop::text
