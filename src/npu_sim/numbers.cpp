#include "npu_sim/numbers.h"

#include <climits>
#include <cmath>

#include "base/arithmetic.h"
#include "base/half.h"

namespace outcrop::npu_sim {
namespace {

constexpr int kNibbleBits = 4;
constexpr int kBFloat16Shift = 16;

template <typename Stored, typename ToWord>
Words decode_as(Bytes bytes, ToWord to_word) {
  Words words(bytes.size() / kSizeOf<Stored>);
  for (size_t i = 0; i < words.size(); ++i) {
    words[i] = to_word(bytes.element<Stored>(static_cast<int64_t>(i)));
  }
  return words;
}

template <typename Stored, typename FromWord>
std::vector<uint8_t> encode_as(const Words& words, FromWord from_word) {
  std::vector<uint8_t> bytes(words.size() * sizeof(Stored));
  uint8_t* target = bytes.data();
  for (const Word word : words) {
    const Stored stored = from_word(word);
    std::memcpy(target, &stored, sizeof(Stored));
    target += sizeof(Stored);
  }
  return bytes;
}

template <typename Integer>
Integer narrow(Word word) {
  return static_cast<Integer>(std::clamp<Word>(word, std::numeric_limits<Integer>::min(),
                                               std::numeric_limits<Integer>::max()));
}

// The first of two is the low one.
Words decode_nibbles(Bytes bytes) {
  Words words;
  for (int64_t i = 0; i < bytes.size(); ++i) {
    words.push_back(static_cast<int8_t>(bytes.data()[i] << kNibbleBits) >> kNibbleBits);
    words.push_back(bytes.element<int8_t>(i) >> kNibbleBits);
  }
  return words;
}

std::vector<uint8_t> encode_nibbles(const Words& words) {
  constexpr int kNibble = (1 << kNibbleBits) - 1;
  std::vector<uint8_t> bytes((words.size() + 1) / 2);
  for (size_t i = 0; i < words.size(); ++i) {
    bytes[i / 2] |= (saturate_to(Precision::kInt4, words[i]) & kNibble) << (i % 2 * kNibbleBits);
  }
  return bytes;
}

}  // namespace

int64_t bits_of(Precision precision) {
  constexpr int kBits[] = {8, 16, 16, 16, 32, 32, 4, 32};
  return kBits[static_cast<size_t>(precision)];
}

bool is_float(Precision precision) {
  return precision == Precision::kFloat16 || precision == Precision::kBFloat16 ||
         precision == Precision::kFloat32 || precision == Precision::kTf32;
}

int64_t byte_size(int64_t count, Precision precision) {
  return divide_up(count * bits_of(precision), CHAR_BIT);
}

Words decode(Bytes bytes, Precision precision) {
  const auto widen = [](Word word) { return word; };
  switch (precision) {
    case Precision::kInt4: return decode_nibbles(bytes);
    case Precision::kInt8: return decode_as<int8_t>(bytes, widen);
    case Precision::kInt16: return decode_as<int16_t>(bytes, widen);
    case Precision::kFloat16:
      return decode_as<Half>(bytes, [](Half half) { return bit_cast<Word>(to_float(half)); });
    case Precision::kBFloat16:
      return decode_as<uint16_t>(
          bytes, [](uint32_t bits) { return bit_cast<Word>(bits << kBFloat16Shift); });
    default: return decode_as<Word>(bytes, widen);
  }
}

Word decode_register(int64_t value, Precision precision) {
  return decode({&value, sizeof(Word)}, precision).front();
}

std::vector<uint8_t> encode(const Words& words, Precision precision) {
  switch (precision) {
    case Precision::kInt4: return encode_nibbles(words);
    case Precision::kInt8:
      return encode_as<int8_t>(words, [](Word w) { return narrow<int8_t>(w); });
    case Precision::kInt16:
      return encode_as<int16_t>(words, [](Word w) { return narrow<int16_t>(w); });
    case Precision::kFloat16:
      return encode_as<Half>(words, [](Word w) { return to_half(bit_cast<float>(w)); });
    case Precision::kBFloat16:
      return encode_as<uint16_t>(words, [shift = Shifter(kBFloat16Shift)](Word w) {
        return static_cast<uint16_t>(shift(bit_cast<uint32_t>(w)));
      });
    default: return encode_as<Word>(words, [](Word w) { return w; });
  }
}

Word round_to_word(double value) {
  if (std::isnan(value)) {
    return 0;
  }
  return static_cast<Word>(std::clamp<double>(
      std::nearbyint(value), std::numeric_limits<Word>::min(), std::numeric_limits<Word>::max()));
}

Word saturate_to(Precision precision, Word value) {
  const int64_t limit = int64_t{1} << (bits_of(precision) - 1);
  return static_cast<Word>(std::clamp<int64_t>(value, -limit, limit - 1));
}

}  // namespace outcrop::npu_sim
