#include "text/tokenizer/tokenizer.h"

#include <algorithm>

#include "text/base/error.h"

namespace outcrop::text {
namespace {

std::unique_ptr<Subwords> read_subwords(const GgufFile& file) {
  const std::string_view kind = file.text("tokenizer.ggml.model");
  if (kind == "llama") {
    return read_sentence_piece(file);
  }
  if (kind == "gpt2") {
    return read_byte_pairs(file);
  }
  refuse_model("the tokenizer is ", quoted_name(kind),
               "; use a model with 'llama' (SentencePiece) or 'gpt2' (byte-level BPE)");
}

bool are_all(const std::vector<bool>& flags, size_t start, size_t size, bool value) {
  const auto end = flags.begin() + start + size;
  return std::find(flags.begin() + start, end, !value) == end;
}

}  // namespace

void MarkedText::append(std::string_view text, Control control) {
  text_ += text;
  reads_control_.resize(text_.size(), control == Control::kRead);
}

bool MarkedText::reads_control(size_t start, size_t size) const {
  return are_all(reads_control_, start, size, true);
}

Tokenizer::Tokenizer(const GgufFile& file) : subwords_(read_subwords(file)) {
  const Vocabulary& all = vocabulary();
  for (Token token = 0; static_cast<size_t>(token) < all.size(); ++token) {
    const std::string_view piece = all.piece(token);
    if (!piece.empty() && (all.is_control(token) || all.type(token) == TokenType::kUserDefined)) {
      specials_.emplace(piece, token);
      special_sizes_.insert(piece.size());
      if (special_initials_.find(piece.front()) == std::string::npos) {
        special_initials_ += piece.front();
      }
    }
  }
}

std::vector<Token> Tokenizer::encode(const MarkedText& marked, Start start) const {
  std::vector<Token> tokens;
  if (const std::optional<Token> first = vocabulary().start(); first && start == Start::kAdded) {
    tokens.push_back(*first);
  }
  const std::string_view text = marked.text();
  size_t done = 0;
  const auto encode_until = [&](size_t end) {
    if (end > done) {
      subwords_->encode(text.substr(done, end - done), tokens);
    }
  };
  for (const Special& special : find_specials(marked)) {
    encode_until(special.start);
    tokens.push_back(special.token);
    done = special.start + special.size;
  }
  encode_until(text.size());
  return tokens;
}

// In the text's order. Where two overlap, the longer one wins, as in llama.cpp.
std::vector<Tokenizer::Special> Tokenizer::find_specials(const MarkedText& marked) const {
  const std::string_view text = marked.text();
  std::vector<Special> specials;
  std::vector<bool> is_taken(text.size());
  for (const size_t size : special_sizes_) {
    for (size_t start = text.find_first_of(special_initials_);
         start != text.npos && size <= text.size() - start;
         start = text.find_first_of(special_initials_, start + 1)) {
      const auto found = specials_.find(text.substr(start, size));
      if (found != specials_.end() && are_all(is_taken, start, size, false) &&
          (!vocabulary().is_control(found->second) || marked.reads_control(start, size))) {
        specials.push_back({start, size, found->second});
        std::fill_n(is_taken.begin() + start, size, true);
      }
    }
  }
  std::sort(specials.begin(), specials.end(),
            [](const Special& one, const Special& other) { return one.start < other.start; });
  return specials;
}

std::string Tokenizer::decode(Token token) const {
  switch (vocabulary().type(token)) {
    case TokenType::kNormal:
    case TokenType::kByte: return subwords_->decode(token);
    case TokenType::kUnused: return {};
    default: return std::string(vocabulary().piece(token));
  }
}

}  // namespace outcrop::text
