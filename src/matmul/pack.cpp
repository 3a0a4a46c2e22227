#include "matmul/pack.h"

#include <cstring>

#include "base/bytes.h"
#include "kernels/strided_copy.h"

namespace outcrop::matmul {
namespace {

constexpr int kNibbleBits = 4;
constexpr uint8_t kLowNibble = 0x0F;

// The part of a tile that the source has.
struct Tile {
  int64_t first_k;
  int64_t first_n;
  int64_t depth;
  int64_t columns;
  int64_t column_stride;  // In elements.
  uint8_t* target;
};

template <typename Unit>
void transpose(const PlainB& source, const Tile& tile) {
  const uint8_t* first = source.data + (tile.first_k * source.n + tile.first_n) * sizeof(Unit);
  const int64_t row_bytes = source.n * sizeof(Unit);
  for (int64_t column = 0; column < tile.columns; ++column) {
    uint8_t* run = tile.target + column * tile.column_stride * sizeof(Unit);
    for (int64_t k = 0; k < tile.depth; ++k) {
      std::memcpy(run + k * sizeof(Unit), first + k * row_bytes + column * sizeof(Unit),
                  sizeof(Unit));
    }
  }
}

void transpose_nibbles(const PlainB& source, const Tile& tile) {
  const auto nibble = [&](int64_t k, int64_t column) {
    const int64_t index = (tile.first_k + k) * source.n + tile.first_n + column;
    return k < tile.depth ? source.data[index >> 1] >> (index & 1) * kNibbleBits & kLowNibble : 0;
  };
  for (int64_t column = 0; column < tile.columns; ++column) {
    uint8_t* run = tile.target + column * tile.column_stride / 2;
    for (int64_t k = 0; k < tile.depth; k += 2) {
      run[k >> 1] = static_cast<uint8_t>(nibble(k, column) | nibble(k + 1, column) << kNibbleBits);
    }
  }
}

void pack_tile(const PlainB& source, const Tile& tile) {
  const Element element = source.element;
  if (source.is_transposed) {
    const uint8_t* first = source.data + bytes_of(tile.first_n * source.k + tile.first_k, element);
    kernels::copy_plane(
        first, tile.target, {},
        {tile.columns, bytes_of(source.k, element), bytes_of(tile.column_stride, element)},
        bytes_of(tile.depth, element));
  } else if (element == Element::kInt4) {
    transpose_nibbles(source, tile);
  } else if (element == Element::kInt8) {
    transpose<uint8_t>(source, tile);
  } else {
    transpose<uint16_t>(source, tile);
  }
}

}  // namespace

// In the source's order, so that each of its cache lines is fetched once.
void pack_b(const PlainB& source, const TiledLayout& layout, uint8_t* target) {
  if (layout.depth != source.k || layout.columns != source.n) {
    std::memset(target, 0, bytes_of(layout.depth * layout.columns, source.element));
  }
  const int64_t across = layout.columns / layout.tile_columns;
  const int64_t down = layout.depth / layout.tile_depth;
  for (int64_t number = 0; number < across * down; ++number) {
    const int64_t k = (source.is_transposed ? number % down : number / across) * layout.tile_depth;
    const int64_t n =
        (source.is_transposed ? number / down : number % across) * layout.tile_columns;
    pack_tile(source, {k, n, std::min(layout.tile_depth, source.k - k),
                       std::min(layout.tile_columns, source.n - n), layout.tile_depth,
                       target + bytes_of(layout.index(k, n), source.element)});
  }
}

void copy_rows(const uint8_t* source, BlockedLayout from, int64_t first_row, uint8_t* target,
               BlockedLayout to, int64_t columns, Element element) {
  const int64_t width = std::min(from.width, to.width);
  const auto bytes = [&](int64_t count) { return bytes_of(count, element); };
  kernels::copy_plane(source + bytes(from.index(first_row, 0)), target,
                      {to.rows, bytes(from.width), bytes(to.width)},
                      {columns / width, bytes(from.index(0, width)), bytes(to.index(0, width))},
                      bytes(width));
}

}  // namespace outcrop::matmul
