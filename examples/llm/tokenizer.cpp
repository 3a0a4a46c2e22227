#include "llm/tokenizer.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <queue>
#include <stdexcept>

#include "llm/safe_text.h"

namespace example {
namespace {

// Values of tokenizer.ggml.token_type.
enum TokenType { kUnknown = 2, kControl = 3, kUserDefined = 4, kByte = 6 };

// SentencePiece's own numbers, for a file that states none.
enum DefaultToken : Token { kDefaultUnknown, kDefaultStart, kDefaultEnd };

constexpr std::string_view kSpaceMark = "\u2581";
constexpr std::string_view kBytePrefix = "<0x";

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (size_t found = text.find(from); found != text.npos; found = text.find(from)) {
    result.append(text.substr(0, found)).append(to);
    text.remove_prefix(found + from.size());
  }
  return result.append(text);
}

std::string decode_piece(const std::string& piece, double type) {
  constexpr int kHexadecimal = 16;
  if (type == kControl || type == kUnknown) {
    return {};
  }
  if (type == kByte && piece.size() > kBytePrefix.size()) {
    return {static_cast<char>(std::strtol(&piece[kBytePrefix.size()], nullptr, kHexadecimal))};
  }
  return replace_all(piece, kSpaceMark, " ");
}

size_t utf8_length(unsigned char first_byte) {
  constexpr unsigned char kFirstBytes[] = {0xc0, 0xe0, 0xf0};  // Of two, three and four bytes.
  size_t length = 1;
  for (const unsigned char lowest : kFirstBytes) {
    length += first_byte >= lowest ? 1 : 0;
  }
  return length;
}

Token named_token(const GgufFile& file, const std::string& key, Token fallback, size_t count) {
  const size_t token = file.integer(key, fallback);
  if (token >= count) {
    throw std::runtime_error(key + " is " + std::to_string(token) + ", outside the vocabulary");
  }
  return static_cast<Token>(token);
}

}  // namespace

// Cuts a text into characters, and joins neighbours for as long as that gives a piece: the one with
// the best score first, and of equals the leftmost.
class Tokenizer::Merger {
 public:
  Merger(const Tokenizer& tokenizer, std::string_view text)
      : tokenizer_(tokenizer), text_(text), lengths_(text.size()), previous_(text.size()) {
    for (size_t start = 0, before = 0; start < text.size(); start += lengths_[start]) {
      lengths_[start] = std::min(utf8_length(text[start]), text.size() - start);
      offer(before, start);
      before = start;
    }
  }

  std::vector<std::string_view> merge() {
    while (!pairs_.empty()) {
      const Pair pair = pairs_.top();
      pairs_.pop();
      const bool is_stale =
          lengths_[pair.left] == 0 || lengths_[pair.left] + lengths_[pair.right] != pair.length;
      if (!is_stale) {
        lengths_[pair.left] = pair.length;
        lengths_[pair.right] = 0;
        offer(previous_[pair.left], pair.left);
        offer(pair.left, pair.left + pair.length);
      }
    }
    std::vector<std::string_view> symbols;
    for (size_t start = 0; start < text_.size(); start += lengths_[start]) {
      symbols.push_back(text_.substr(start, lengths_[start]));
    }
    return symbols;
  }

 private:
  struct Pair {
    float score;
    size_t left;
    size_t right;
    size_t length;

    bool operator<(const Pair& other) const {
      return score != other.score ? score < other.score : left > other.left;
    }
  };

  // Notes that two symbols are neighbours. At either end of the text there is no pair.
  void offer(size_t left, size_t right) {
    if (right == 0 || right == text_.size()) {
      return;
    }
    previous_[right] = left;
    const size_t length = lengths_[left] + lengths_[right];
    if (const std::optional<Piece> piece = tokenizer_.find(text_.substr(left, length))) {
      pairs_.push({piece->score, left, right, length});
    }
  }

  const Tokenizer& tokenizer_;
  std::string_view text_;
  // Both by the byte at which a symbol starts. Where none does, the length is 0.
  std::vector<size_t> lengths_;
  std::vector<size_t> previous_;
  std::priority_queue<Pair> pairs_;
};

Tokenizer::Tokenizer(const GgufFile& file) {
  const std::string_view kind = file.text("tokenizer.ggml.model");
  if (kind != "llama") {
    throw std::runtime_error("the tokenizer is " + quoted_name(kind) +
                             "; only 'llama' (SentencePiece) is supported");
  }
  const std::vector<std::string_view> texts = file.texts("tokenizer.ggml.tokens");
  const std::vector<double> scores = file.numbers("tokenizer.ggml.scores");
  const std::vector<double> types = file.numbers("tokenizer.ggml.token_type");
  const size_t count = texts.size();
  if (scores.size() != count || types.size() != count) {
    throw std::runtime_error("the vocabulary's tokens, scores and types differ in number");
  }
  for (Token token = 0; token < count; ++token) {
    const std::string text(texts[token]);
    const double type = types[token];
    pieces_[text] = {token, static_cast<float>(scores[token])};
    decoded_.push_back(decode_piece(text, type));
    if (!text.empty() && (type == kUnknown || type == kControl || type == kUserDefined)) {
      specials_.push_back(text);
    }
  }
  std::sort(specials_.begin(), specials_.end(),
            [](const auto& one, const auto& other) { return one.size() > other.size(); });
  unknown_ = named_token(file, "tokenizer.ggml.unknown_token_id", kDefaultUnknown, count);
  end_ = named_token(file, "tokenizer.ggml.eos_token_id", kDefaultEnd, count);
  if (file.integer("tokenizer.ggml.add_bos_token", 1) != 0) {
    start_ = named_token(file, "tokenizer.ggml.bos_token_id", kDefaultStart, count);
  }
  adds_space_ = file.integer("tokenizer.ggml.add_space_prefix", 1) != 0;
}

std::vector<Token> Tokenizer::encode(std::string_view text) const {
  std::vector<Token> tokens;
  if (start_) {
    tokens.push_back(*start_);
  }
  size_t plain_start = 0;
  for (size_t position = 0; position < text.size();) {
    const auto special = std::find_if(specials_.begin(), specials_.end(), [&](const auto& name) {
      return text.substr(position, name.size()) == name;
    });
    if (special == specials_.end()) {
      ++position;
      continue;
    }
    encode_plain(text.substr(plain_start, position - plain_start), tokens);
    tokens.push_back(pieces_.at(*special).token);
    position += special->size();
    plain_start = position;
  }
  encode_plain(text.substr(plain_start), tokens);
  return tokens;
}

void Tokenizer::encode_plain(std::string_view text, std::vector<Token>& tokens) const {
  if (text.empty()) {
    return;
  }
  const std::string spaced = (adds_space_ ? " " : "") + std::string(text);
  const std::string marked = replace_all(spaced, " ", kSpaceMark);
  for (const std::string_view symbol : Merger(*this, marked).merge()) {
    if (const std::optional<Piece> piece = find(symbol)) {
      tokens.push_back(piece->token);
      continue;
    }
    for (const char byte : symbol) {
      tokens.push_back(token_of_byte(byte));
    }
  }
}

std::optional<Tokenizer::Piece> Tokenizer::find(std::string_view text) const {
  const auto found = pieces_.find(std::string(text));
  return found != pieces_.end() ? std::optional(found->second) : std::nullopt;
}

Token Tokenizer::token_of_byte(unsigned char byte) const {
  char name[sizeof("<0xFF>")];
  std::snprintf(name, sizeof(name), "<0x%02X>", byte);
  const std::optional<Piece> piece = find(name);
  return piece ? piece->token : unknown_;
}

}  // namespace example
