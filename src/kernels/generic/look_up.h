// Tables of bytes, applied to an array in the ways that suit x86.
#pragma once

#include "kernels/generic/vector.h"
#include "kernels/kernels.h"

namespace outcrop::kernels {

// Memory accesses set the pace. So one load fetches two places, and 16 results share a store.
template <typename Isa>
void fetch_by_insertion(const uint8_t* table, const int32_t* places, uint8_t* target,
                        int64_t count) {
  constexpr int kResults = 16;
  constexpr int kPlaceBits = 32;
  int64_t done = 0;
  for (; done + kResults <= count; done += kResults) {
    typename VectorOf<uint8_t, kResults>::Type results{};
#pragma GCC unroll 8
    for (int lane = 0; lane < kResults; lane += 2) {
      const auto two = Isa::template load<uint64_t>(places + done + lane);
      results[lane] = table[static_cast<uint32_t>(two)];
      results[lane + 1] = table[two >> kPlaceBits];
      asm("" : "+x"(results));  // Or the compiler joins the bytes by many shuffles.
    }
    Isa::store(target + done, results);
  }
  Isa::gather_bytes(table, places + done, target + done, count - done);
}

// A byte shuffle looks up in 16 entries, and gives 0 for a negative index. Each half of the table
// is eight such rows. An index that drops by 16 from row to row is not negative for its own row and
// those before it, so each row is stored XORed with the one before, and the results are XORed.
template <typename Isa>
void look_up_by_shuffles(const uint8_t* table, const uint8_t* source, uint8_t* target,
                         int64_t count) {
  using Ints = typename Isa::Ints;
  constexpr int kRowBytes = 16;
  constexpr int kRows = kByteValues / kRowBytes;
  constexpr int kHalfRows = kRows / 2;
  constexpr auto kTopBits = static_cast<int32_t>(0x80808080U);

  Ints rows[kRows];
  for (int row = 0; row < kRows; ++row) {
    rows[row] = Isa::repeat_16_bytes(table + row * kRowBytes);
    if (row % kHalfRows != 0) {
      rows[row] ^= Isa::repeat_16_bytes(table + (row - 1) * kRowBytes);
    }
  }
  int64_t done = 0;
  for (; done + Isa::kVectorBytes <= count; done += Isa::kVectorBytes) {
    Ints lower = Isa::template load<Ints>(source + done);
    Ints upper = lower ^ kTopBits;
    Ints result{};
    for (int row = 0; row < kHalfRows; ++row) {
      result ^=
          Isa::shuffle_bytes(rows[row], lower) ^ Isa::shuffle_bytes(rows[kHalfRows + row], upper);
      lower = Isa::subtract_bytes_saturating(lower, kRowBytes);
      upper = Isa::subtract_bytes_saturating(upper, kRowBytes);
    }
    Isa::store(target + done, result);
  }
  Isa::gather_bytes(table, source + done, target + done, count - done);
}

}  // namespace outcrop::kernels
