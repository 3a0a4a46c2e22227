// The NPU's number formats and its rounding.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

#include "base/bytes.h"

namespace outcrop::npu_sim {

// The numbers are the registers' codes.
enum class Precision { kInt8, kInt16, kFloat16, kBFloat16, kInt32, kFloat32, kInt4, kTf32 };

int64_t bits_of(Precision precision);
bool is_float(Precision precision);
int64_t byte_size(int64_t count, Precision precision);

// What the datapath carries: an int32, or the bits of a float32.
using Word = int32_t;
using Words = std::vector<Word>;

Words decode(Bytes bytes, Precision precision);
// The number in the low bits of a register.
Word decode_register(int64_t value, Precision precision);
// The words are floats if the precision is. Integers saturate, and floats round to nearest even.
std::vector<uint8_t> encode(const Words& words, Precision precision);

// To nearest even. NaN gives 0.
Word round_to_word(double value);

inline Word saturate(int64_t value) {
  return static_cast<Word>(std::clamp<int64_t>(value, std::numeric_limits<Word>::min(),
                                               std::numeric_limits<Word>::max()));
}

Word saturate_to(Precision precision, Word value);

// Divides by a power of 2 and rounds to nearest. Ties go to even, or up.
class Shifter {
 public:
  explicit Shifter(int64_t amount = 0, bool ties_go_up = false)
      : amount_(std::min(amount, kLongest)),
        parity_(amount > 0 && !ties_go_up ? 1 : 0),
        bias_((int64_t{1} << amount_ >> 1) - parity_) {}

  int64_t operator()(int64_t value) const {
    return (value + bias_ + (value >> amount_ & parity_)) >> amount_;
  }

 private:
  static constexpr int64_t kLongest = 62;

  int64_t amount_;
  int64_t parity_;
  int64_t bias_;
};

// shift((x + early_offset) * scale + middle_offset) + late_offset. At most one offset is not 0.
struct Converter {
  int64_t early_offset = 0;
  int64_t scale = 1;
  int64_t middle_offset = 0;
  Shifter shift;
  int64_t late_offset = 0;

  Word operator()(Word x) const {
    return saturate(shift((x + early_offset) * scale + middle_offset) + late_offset);
  }
};

}  // namespace outcrop::npu_sim
