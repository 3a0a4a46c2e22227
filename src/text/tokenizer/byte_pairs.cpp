#include <array>

#include "text/base/error.h"
#include "text/base/utf8.h"
#include "text/tokenizer/merger.h"
#include "text/tokenizer/subwords.h"
#include "text/tokenizer/words.h"

namespace outcrop::text {
namespace {

// A value of tokenizer.ggml.pre.
struct PreTokenizer {
  const char* name;
  WordRule rule;
  bool adds_start;
  bool takes_whole_words;  // A word that is a piece needs no merges.
};

constexpr PreTokenizer kPreTokenizers[] = {
    {"gpt-2", WordRule::kGpt2, false, false},
    {"smollm", WordRule::kGpt2BetweenDigits, false, false},
    {"llama-bpe", WordRule::kLlama3, true, true},
    {"llama3", WordRule::kLlama3, true, true},
    {"llama-v3", WordRule::kLlama3, true, true},
    {"qwen2", WordRule::kQwen2, false, false},
    {"deepseek-r1-qwen", WordRule::kQwen2, false, false},
};

const PreTokenizer& find_pre_tokenizer(std::string_view name) {
  for (const PreTokenizer& known : kPreTokenizers) {
    if (name == known.name) {
      return known;
    }
  }
  refuse_model("the pre-tokenizer is ", quoted_name(name),
               "; use a model with one of these: ", names_in(kPreTokenizers));
}

// Pieces spell each byte as a visible character: its own in Latin-1, or else one from U+0100 on.
class ByteAlphabet {
 public:
  ByteAlphabet() {
    constexpr char32_t kSoftHyphen = 0xAD;
    char32_t next_spare = kBytes;
    for (char32_t byte = 0; byte < kBytes; ++byte) {
      const bool is_visible = (byte >= '!' && byte <= '~') || (byte >= U'¡' && byte != kSoftHyphen);
      const char32_t code = is_visible ? byte : next_spare++;
      letters_[byte] = utf8_of(code);
      bytes_[code] = static_cast<char>(byte);
    }
  }

  std::string spell(std::string_view bytes) const {
    std::string spelt;
    for (const unsigned char byte : bytes) {
      spelt += letters_[byte];
    }
    return spelt;
  }

  // A character from outside the alphabet stands for itself.
  std::string read(std::string_view spelt) const {
    std::string bytes;
    while (!spelt.empty()) {
      const Utf8Character letter = first_character(spelt);
      const std::optional<char> byte =
          letter.code < bytes_.size() ? bytes_[letter.code] : std::nullopt;
      bytes += byte ? std::string_view(&*byte, 1) : spelt.substr(0, letter.size);
      spelt.remove_prefix(letter.size);
    }
    return bytes;
  }

 private:
  static constexpr char32_t kBytes = 256;

  // For codes below U+0800.
  static std::string utf8_of(char32_t code) {
    if (code <= '~') {
      return {static_cast<char>(code)};
    }
    return {static_cast<char>(0xC0 | code >> 6), static_cast<char>(0x80 | (code & 0x3F))};
  }

  std::array<std::string, kBytes> letters_;
  std::array<std::optional<char>, 2 * kBytes> bytes_;
};

class BytePairs final : public Subwords {
 public:
  explicit BytePairs(const GgufFile& file)
      : pre_tokenizer_(find_pre_tokenizer(file.text("tokenizer.ggml.pre"))),
        vocabulary_(file, {{}, {}, {}, pre_tokenizer_.adds_start}) {
    const std::vector<std::string_view> merges = file.texts("tokenizer.ggml.merges");
    ranks_.reserve(merges.size());
    for (size_t rank = 0; rank < merges.size(); ++rank) {
      ranks_.emplace(merges[rank], rank);
    }
  }

  const Vocabulary& vocabulary() const override { return vocabulary_; }
  bool adds_space() const override { return false; }

  void encode(std::string_view text, std::vector<Token>& tokens) const override {
    for (const std::string_view word : split_into_words(text, pre_tokenizer_.rule)) {
      const std::string spelt = alphabet_.spell(word);
      const std::optional<Token> whole = vocabulary_.find(spelt);
      if (whole && pre_tokenizer_.takes_whole_words) {
        tokens.push_back(*whole);
      } else {
        merge_word(spelt, tokens);
      }
    }
  }

  std::string decode(Token token) const override {
    return alphabet_.read(vocabulary_.piece(token));
  }

 private:
  void merge_word(std::string_view spelt, std::vector<Token>& tokens) const {
    std::string merge;
    const auto earliness = [&](std::string_view pair, size_t left_size) {
      const auto found = ranks_.find(merge.assign(pair).insert(left_size, " "));
      return found != ranks_.end() ? std::optional(-static_cast<double>(found->second))
                                   : std::nullopt;
    };
    for (const std::string_view symbol : merge_characters(spelt, earliness)) {
      if (const std::optional<Token> token = vocabulary_.find(symbol)) {
        tokens.push_back(*token);
        continue;
      }
      for (const char byte : alphabet_.read(symbol)) {
        const std::optional<Token> token = vocabulary_.find(alphabet_.spell({&byte, 1}));
        tokens.push_back(token ? *token : vocabulary_.stand_in_for(byte));
      }
    }
  }

  const PreTokenizer& pre_tokenizer_;
  Vocabulary vocabulary_;
  ByteAlphabet alphabet_;
  std::unordered_map<std::string_view, size_t> ranks_;  // By "left right".
};

}  // namespace

std::unique_ptr<Subwords> read_byte_pairs(const GgufFile& file) {
  return std::make_unique<BytePairs>(file);
}

}  // namespace outcrop::text
