// Turning stored input into the words that the dense sums read.
#pragma once

#include "base/half.h"
#include "kernels/generic/vector.h"
#include "kernels/kernels.h"

namespace outcrop::kernels {

// Calls convert(source, target) for whole vectors of the target. The last one overlaps the one
// before, or goes by way of the stack if it is the only one.
template <typename Isa, typename Source, typename Target, typename Convert>
void convert_vectors(const uint8_t* source, uint8_t* target, int64_t count, Convert convert) {
  constexpr int64_t kStep = Isa::kVectorBytes / sizeof(Target);
  if (count < kStep) {
    uint8_t few[Isa::kVectorBytes] = {};
    std::memcpy(few, source, count * sizeof(Source));
    const auto converted = convert(few);
    std::memcpy(target, &converted, count * sizeof(Target));
    return;
  }
  const auto convert_at = [&](int64_t first) {
    Isa::store(target + first * sizeof(Target), convert(source + first * sizeof(Source)));
  };
#pragma GCC unroll 4
  for (int64_t done = 0; done < count - kStep; done += kStep) {
    convert_at(done);
  }
  convert_at(count - kStep);
}

// For Staging::kCopy, `count` is in bytes.
template <typename Isa>
void stage(Staging how, const uint8_t* source, uint8_t* target, int64_t count) {
  switch (how) {
    case Staging::kCopy:
      return convert_vectors<Isa, int8_t, int8_t>(source, target, count, [](const uint8_t* bytes) {
        return Isa::template load<typename Isa::Ints>(bytes);
      });
    case Staging::kHalfToFloat:
      return convert_vectors<Isa, Half, float>(source, target, count, [](const uint8_t* bytes) {
        return Isa::widen(reinterpret_cast<const Half*>(bytes));
      });
    case Staging::kInt8ToInt16:
      return convert_vectors<Isa, int8_t, int16_t>(
          source, target, count, [](const uint8_t* bytes) { return Isa::widen_pairs(bytes); });
    case Staging::kInt8PlusBias:
      return convert_vectors<Isa, int8_t, uint8_t>(source, target, count, [](const uint8_t* bytes) {
        constexpr uint32_t kTopBits = 0x80808080U;
        return Isa::template load<typename Isa::Unsigned>(bytes) ^ kTopBits;
      });
  }
}

}  // namespace outcrop::kernels
