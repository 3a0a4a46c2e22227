// The two ends of Winograd's F(2x2, 3x3). Each applies one rule to columns and then to rows.
#pragma once

#include "kernels/generic/vector.h"
#include "kernels/kernels.h"

namespace outcrop::kernels {

template <typename Isa>
void to_winograd(const WinogradTiles& given) {
  using Shorts = typename VectorOf<int16_t, 2 * Isa::kLanes>::Type;
  const WinogradTiles tiles = given;  // Stores cannot change a copy.
  const auto spread = [](Shorts a, Shorts b, Shorts c, Shorts d, Shorts(&points)[kWinogradSide]) {
    points[0] = a - c;
    points[1] = b + c;
    points[2] = c - b;
    points[3] = b - d;
  };
  uint8_t* target = tiles.points;
  for (int64_t tile = 0; tile < tiles.tile_count; ++tile) {
    for (int64_t done = 0; done < tiles.pixel_bytes; done += Isa::kVectorBytes) {
      const uint8_t* corner = tiles.image + tiles.tile_offsets[tile] + done;
      Shorts columns[kWinogradSide][kWinogradSide];
      for (int column = 0; column < kWinogradSide; ++column) {
        const auto input = [&](int row) {
          return Isa::template load<Shorts>(corner + row * tiles.row_bytes +
                                            column * tiles.pixel_bytes);
        };
        spread(input(0), input(1), input(2), input(3), columns[column]);
      }
      for (int row = 0; row < kWinogradSide; ++row) {
        Shorts points[kWinogradSide];
        spread(columns[0][row], columns[1][row], columns[2][row], columns[3][row], points);
        for (int column = 0; column < kWinogradSide; ++column) {
          Isa::store(target + (row * kWinogradSide + column) * tiles.point_stride, points[column]);
        }
      }
      target += Isa::kVectorBytes;
    }
  }
}

template <typename Isa>
void from_winograd(const WinogradTiles& given) {
  using Ints = typename Isa::Ints;
  const WinogradTiles tiles = given;
  const auto gather = [](Ints a, Ints b, Ints c, Ints d, Ints(&outputs)[2]) {
    outputs[0] = a + b + c;
    outputs[1] = b - c - d;
  };
  const uint8_t* source = tiles.points;
  for (int64_t tile = 0; tile < tiles.tile_count; ++tile) {
    for (int64_t done = 0; done < tiles.pixel_bytes; done += Isa::kVectorBytes) {
      uint8_t* corner = tiles.image + tiles.tile_offsets[tile] + done;
      Ints columns[kWinogradSide][2];
      for (int column = 0; column < kWinogradSide; ++column) {
        const auto point = [&](int row) {
          return Isa::template load<Ints>(source +
                                          (row * kWinogradSide + column) * tiles.point_stride);
        };
        gather(point(0), point(1), point(2), point(3), columns[column]);
      }
      for (int row = 0; row < 2; ++row) {
        Ints sums[2];
        gather(columns[0][row], columns[1][row], columns[2][row], columns[3][row], sums);
        Isa::store(corner + row * tiles.row_bytes, sums[0] >> 2);
        Isa::store(corner + row * tiles.row_bytes + tiles.pixel_bytes, sums[1] >> 2);
      }
      source += Isa::kVectorBytes;
    }
  }
}

}  // namespace outcrop::kernels
