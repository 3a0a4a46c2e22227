// C (M x N) = A (M x K) * B (K x N): its types, and where each element lies.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/status.h"
#include "rknn_matmul_api.h"
#include "soc/matmul_rules.h"

namespace outcrop::matmul {

enum class Element { kInt4, kInt8, kInt16, kInt32, kFloat16, kBFloat16, kFloat32 };

int bits_of(Element element);
inline int64_t bytes_of(int64_t count, Element element) { return count * bits_of(element) / 8; }

// Of two int4 in a byte, the even one has the low bits.
double load(Element element, const uint8_t* array, int64_t index);

enum class Matrix { kA, kB, kC };

Result<Matrix> matrix_named(const char (&name)[RKNN_MAX_NAME_LEN]);
const char* name_of(Matrix matrix);

// A or C, as [column / width][row][column % width]. The normal layout has one such block.
struct BlockedLayout {
  int64_t rows = 0;
  int64_t width = 0;

  int64_t index(int64_t row, int64_t column) const {
    return (column / width * rows + row) * width + column % width;
  }
};

// A native B: segments along K, each [N / tile_columns][rows / tile_depth][column][row].
struct TiledLayout {
  int64_t depth = 0;  // K and N, in whole tiles.
  int64_t columns = 0;
  int64_t tile_depth = 0;
  int64_t tile_columns = 0;
  int64_t segment_depth = 0;

  int64_t segment_end(int64_t k) const {
    return std::min((k / segment_depth + 1) * segment_depth, depth);
  }
  int64_t index(int64_t k, int64_t column) const {
    const int64_t start = k / segment_depth * segment_depth;
    const int64_t tiles_before = column / tile_columns * tile_columns * (segment_end(k) - start) +
                                 (k - start) / tile_depth * tile_depth * tile_columns;
    return start * columns + tiles_before + column % tile_columns * tile_depth + k % tile_depth;
  }
};

struct Types {
  int number = 0;  // An rknn_matmul_type.
  Element a = Element::kInt8;
  Element b = Element::kInt8;
  Element c = Element::kInt32;
  MatmulTiles tiles;

  // Or the types that the SoC has.
  static Result<Types> find(const SocInfo& soc, int number);
};

struct Product {
  const SocInfo* soc = nullptr;
  const MatmulRules* rules = nullptr;
  Types types;
  int64_t m = 0;
  int64_t k = 0;
  int64_t n = 0;
  rknn_matmul_layout b_layout = RKNN_MM_LAYOUT_NORM;
  bool is_native_ac = false;

  // Reads only the first 24 bytes of `info`. An error has the nearest shape that the SoC takes.
  static Result<Product> create(const SocInfo& soc, const rknn_matmul_info& info,
                                rknn_matmul_shape shape);

  bool has_float_sums() const { return types.a == Element::kFloat16; }
  BlockedLayout a_layout() const { return {m, is_native_ac ? types.tiles.a_depth : k}; }
  BlockedLayout c_layout() const { return {m, is_native_ac ? native_width(types.c) : n}; }
  TiledLayout native_b() const;

  // Each pixel of a native result has 16 bytes.
  static int64_t native_width(Element element);

  int64_t byte_size(Matrix matrix) const;
  rknn_matmul_tensor_attr attr(Matrix matrix) const;
};

// What the NPU gives: int32, float32, or int16 for int4.
Element sum_element(const Product& product);

// K and N are padded to whole tiles.
TiledLayout tile(const MatmulRules& rules, const MatmulTiles& tiles, int64_t k, int64_t n);

}  // namespace outcrop::matmul
