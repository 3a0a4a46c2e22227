// The three transforms of Winograd's F(4x4, 3x3), for the points 0, 1, -1, 2, -2 and infinity. Each
// applies one rule to columns and then to rows.
//
// All is exact in integers. The weights' rule leaves its fractions to the sums' rule, which takes
// them times 24. Sums may wrap on the way, and come out 24 * 24 = 9 * 64 times too large. Modulo
// 2^32 the 9 has an inverse, and a shift removes the 64. That is right for sums below 2^25.
#pragma once

#include "kernels/generic/vector.h"
#include "kernels/kernels.h"
#include "kernels/panels.h"

namespace outcrop::kernels {

template <typename Isa>
class Winograd {
 public:
  static void from_weights(const uint8_t* panel, int64_t words, uint8_t* points,
                           int64_t point_stride) {
    constexpr int64_t kPairsBytes = Isa::kVectorBytes / 2;
    constexpr int kHalfBits = 16;
    const auto terms = Isa::template load<Unsigned>(panel + Isa::kVectorBytes);
    const auto zero_terms = reinterpret_cast<Shorts>((terms & UINT16_MAX) | terms << kHalfBits);
    for (int point = 0; point < kWinogradPoints; ++point) {
      Isa::store(points + point * point_stride, Unsigned{});
    }
    for (int64_t word = 0; word < words; ++word) {
      const uint8_t* source = panel + kHeadBytes + word * kPairsBytes;
      uint8_t* target = points + kHeadBytes + word * Isa::kVectorBytes;
      apply<Shorts, kWinogradTaps, kWinogradSide, spread_weights>(
          [&](int row, int column) {
            const uint8_t* pairs = source + (row * kWinogradTaps + column) * words * kPairsBytes;
            return reinterpret_cast<Shorts>(Isa::widen_pairs(pairs)) + zero_terms;
          },
          [&](int row, int column, Shorts point) {
            Isa::store(target + (row * kWinogradSide + column) * point_stride, point);
          });
    }
  }

  static void from_inputs(const WinogradTiles& given) {
    const WinogradTiles tiles = given;  // Stores cannot change a copy.
    for (int64_t tile = 0; tile < tiles.tile_count; ++tile) {
      for (int64_t done = 0; done < tiles.pixel_bytes; done += Isa::kVectorBytes) {
        const uint8_t* corner = tiles.image + tiles.tile_offsets[tile] + done;
        uint8_t* target = tiles.points + tile * tiles.pixel_bytes + done;
        apply<Shorts, kWinogradSide, kWinogradSide, spread_inputs>(
            [&](int row, int column) {
              return Isa::template load<Shorts>(corner + row * tiles.row_bytes +
                                                column * tiles.pixel_bytes);
            },
            [&](int /*row*/, int /*column*/, Shorts point) {
              Isa::store(target, point);
              advance(target, tiles.point_stride);
            });
      }
    }
  }

  // The last vector goes first, since it may spill into the next pixel.
  static void to_sums(const WinogradTiles& given, const uint8_t* panels, int64_t panel_bytes) {
    constexpr uint32_t kInverseOf9 = 0x38E38E39;
    constexpr int kBitsOf64 = 6;
    const WinogradTiles tiles = given;
    for (int64_t tile = 0; tile < tiles.tile_count; ++tile) {
      for (int64_t vector = (tiles.pixel_bytes - 1) / Isa::kVectorBytes; vector >= 0; --vector) {
        const int64_t done = vector * Isa::kVectorBytes;
        const uint8_t* source = tiles.points + tile * tiles.pixel_bytes + done;
        uint8_t* corner = tiles.image + tiles.tile_offsets[tile] + done;
        const auto starts = Isa::template load<Unsigned>(panels + vector * panel_bytes);
        apply<Unsigned, kWinogradSide, kWinogradOutputs, gather_sums>(
            [&](int row, int column) {
              return Isa::template load<Unsigned>(source + (row * kWinogradSide + column) *
                                                               tiles.point_stride);
            },
            [&](int row, int column, Unsigned scaled) {
              const Ints sums = reinterpret_cast<Ints>(scaled * kInverseOf9) >> kBitsOf64;
              Isa::store(corner + row * tiles.row_bytes + column * tiles.pixel_bytes,
                         starts + reinterpret_cast<Unsigned>(sums));
            });
      }
    }
  }

 private:
  using Ints = typename Isa::Ints;
  using Unsigned = typename Isa::Unsigned;
  // Without a sign, since the lanes beyond the channels hold anything.
  using Shorts = typename VectorOf<uint16_t, 2 * Isa::kLanes>::Type;
  static constexpr int64_t kHeadBytes = kPanelHeadVectors * Isa::kVectorBytes;

  // The compiler would keep each of the 36 addresses on the stack.
  [[gnu::always_inline]] static void advance(uint8_t*& address, int64_t step) {
    address += step;
    asm("" : "+r"(address));
  }

  // Calls write(row, column, value) in row-major order.
  template <typename Vector, int kFrom, int kTo, void (*kRule)(const Vector*, Vector*),
            typename Read, typename Write>
  [[gnu::always_inline]] static void apply(Read read, Write write) {
    Vector columns[kFrom][kTo];
    Vector line[kFrom];
#pragma GCC unroll 8
    for (int column = 0; column < kFrom; ++column) {
#pragma GCC unroll 8
      for (int row = 0; row < kFrom; ++row) {
        line[row] = read(row, column);
      }
      kRule(line, columns[column]);
    }
#pragma GCC unroll 8
    for (int row = 0; row < kTo; ++row) {
      Vector results[kTo];
#pragma GCC unroll 8
      for (int column = 0; column < kFrom; ++column) {
        line[column] = columns[column][row];
      }
      kRule(line, results);
#pragma GCC unroll 8
      for (int column = 0; column < kTo; ++column) {
        write(row, column, results[column]);
      }
    }
  }

  enum Point { kAt0, kAt1, kAtMinus1, kAt2, kAtMinus2, kAtInfinity };

  // The taps as a polynomial, at each point. They grow up to 7 times.
  [[gnu::always_inline]] static void spread_weights(const Shorts* taps, Shorts* points) {
    const Shorts even = taps[0] + taps[2];
    const Shorts even_at_2 = taps[0] + (taps[2] << 2);
    points[kAt0] = taps[0];
    points[kAt1] = even + taps[1];
    points[kAtMinus1] = even - taps[1];
    points[kAt2] = even_at_2 + (taps[1] << 1);
    points[kAtMinus2] = even_at_2 - (taps[1] << 1);
    points[kAtInfinity] = taps[2];
  }

  // They grow up to 10 times.
  [[gnu::always_inline]] static void spread_inputs(const Shorts* x, Shorts* points) {
    const Shorts even = x[4] - (x[2] << 2);
    const Shorts odd = x[3] - (x[1] << 2);
    const Shorts even_at_2 = x[4] - x[2];
    const Shorts odd_at_2 = x[3] - x[1];
    points[kAt0] = ((x[0] - x[2]) << 2) + even_at_2;
    points[kAt1] = even + odd;
    points[kAtMinus1] = even - odd;
    points[kAt2] = even_at_2 + (odd_at_2 << 1);
    points[kAtMinus2] = even_at_2 - (odd_at_2 << 1);
    points[kAtInfinity] = x[kWinogradSide - 1] - x[3] - (odd_at_2 << 2);
  }

  // The points count 6, -4, -4, 1, 1 and 24 times.
  [[gnu::always_inline]] static void gather_sums(const Unsigned* points, Unsigned* sums) {
    const auto tripled = [](Unsigned x) { return x + x + x; };
    const Unsigned even = (points[kAt1] + points[kAtMinus1]) << 2;
    const Unsigned odd = (points[kAt1] - points[kAtMinus1]) << 2;
    const Unsigned even_at_2 = points[kAt2] + points[kAtMinus2];
    const Unsigned odd_at_2 = points[kAt2] - points[kAtMinus2];
    sums[0] = (tripled(points[kAt0]) << 1) + even_at_2 - even;
    sums[1] = (odd_at_2 << 1) - odd;
    sums[2] = (even_at_2 << 2) - even;
    sums[3] = ((odd_at_2 + tripled(points[kAtInfinity])) << 3) - odd;
  }
};

}  // namespace outcrop::kernels
