#include "text/tokenizer/detokenizer.h"

#include "text/base/utf8.h"

namespace outcrop::text {
namespace {

constexpr std::string_view kReplacement = "\uFFFD";

}  // namespace

std::string Detokenizer::push(const Token* tokens, size_t count) {
  const Vocabulary& vocabulary = tokenizer_.vocabulary();
  vocabulary.check(tokens, count);
  for (size_t index = 0; index < count; ++index) {
    if (vocabulary.is_control(tokens[index])) {
      pending_ += options_.writes_control ? tokenizer_.decode(tokens[index]) : "";
      continue;
    }
    const std::string bytes = tokenizer_.decode(tokens[index]);
    const bool may_have_added_space =
        is_at_start_ && !options_.is_continuation && tokenizer_.adds_space();
    pending_.append(bytes, may_have_added_space && bytes[0] == ' ' ? 1 : 0);
    is_at_start_ = false;
  }
  return take_characters();
}

std::string Detokenizer::finish() {
  const bool is_unfinished = !pending_.empty();
  pending_.clear();
  is_at_start_ = true;
  return std::string(is_unfinished ? kReplacement : "");
}

std::string Detokenizer::take_characters() {
  std::string text;
  std::string_view rest = pending_;
  while (!rest.empty()) {
    const Utf8Character character = first_character(rest);
    if (character.state == Utf8Character::State::kUnfinished) {
      break;
    }
    const bool is_valid = character.state == Utf8Character::State::kValid;
    text += is_valid ? rest.substr(0, character.size) : kReplacement;
    rest.remove_prefix(character.size);
  }
  pending_.erase(0, pending_.size() - rest.size());
  return text;
}

}  // namespace outcrop::text
