#include "matmul/narrow_b.h"

#include <array>
#include <cstring>

#include "base/half.h"

namespace outcrop::matmul {
namespace {

constexpr int kByteValues = 256;

// Each byte of B becomes kCount elements, through a table.
template <typename Wide, Element kNarrow, int kCount>
void widen(const uint8_t* source, int64_t count, uint8_t* target) {
  using Entry = std::array<Wide, kCount>;
  static const std::array<Entry, kByteValues> table = [] {
    std::array<Entry, kByteValues> entries{};
    for (int value = 0; value < kByteValues * kCount; ++value) {
      const auto byte = static_cast<uint8_t>(value / kCount);
      const double number = load(kNarrow, &byte, value % kCount);
      if constexpr (std::is_same_v<Wide, Half>) {
        entries[byte][value % kCount] = to_half(static_cast<float>(number));
      } else {
        entries[byte][value % kCount] = static_cast<Wide>(number);
      }
    }
    return entries;
  }();
  for (int64_t index = 0; index < count / kCount; ++index) {
    std::memcpy(target + index * sizeof(Entry), &table[source[index]], sizeof(Entry));
  }
}

}  // namespace

void widen_b(const Types& types, const uint8_t* source, int64_t count, uint8_t* target) {
  if (types.a == Element::kInt8) {
    widen<int8_t, Element::kInt4, 2>(source, count, target);
  } else if (types.b == Element::kInt4) {
    widen<Half, Element::kInt4, 2>(source, count, target);
  } else {
    widen<Half, Element::kInt8, 1>(source, count, target);
  }
}

}  // namespace outcrop::matmul
