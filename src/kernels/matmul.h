// The inner loops of the matmul API, which read B in the NPU's native layout.
//
// There B is tiles, each some columns by one run of 16 or 32 rows, stored column after column. Both
// operands are widened to 32-bit words of one, two or four neighbours along K. A few rows of A are
// multiplied along those runs. Many rows go across the lanes instead, and each word of B is
// broadcast. Either way B is never transposed.
//
// Integer sums are exact. Float sums are added in an order that depends on the instruction set.
#pragma once

#include <cstdint>

namespace outcrop::kernels {

// A float, or an int32.
using MatmulWord = uint32_t;

// Consecutive tiles along K, of which `columns` are used. That is a multiple of 8, up to 64.
struct TileRun {
  const uint8_t* first = nullptr;
  int64_t stride = 0;
  int64_t count = 0;
  int64_t columns = 0;
};

// For one type of elements.
struct MatmulFormat {
  int run_words = 0;  // Of one column in one tile, in each plane.
  int planes = 1;     // int4 has two: the even elements, and the odd ones.
  int word_elements = 1;
  int b_bias = 0;  // It is added to each element of B, for instructions that want it unsigned.
  int most_panel_tiles = 0;

  // A row of A as [plane][tile][run]. Both sides are padded by kMatmulPadding bytes.
  void (*widen_row)(const uint8_t* row, int64_t tiles, int64_t plane_words, MatmulWord* words);

  // sums[column] += that row * the tiles.
  void (*multiply_row)(const MatmulWord* row, int64_t plane_words, const TileRun& tiles,
                       MatmulWord* sums);

  // B as [group of columns][plane][tile][column][run], from `first_column` on.
  void (*widen_tiles)(const TileRun& tiles, int64_t first_column, MatmulWord* words);

  // sums[column][row] += panel[tile][run][row] * one plane of one group.
  void (*multiply_panel)(const MatmulWord* panel, const MatmulWord* group, int64_t tiles,
                         MatmulWord* sums);
};

inline constexpr int64_t kMatmulPadding = 256;

struct MatmulKernels {
  int panel_rows;
  int group_columns;
  MatmulFormat float16;
  MatmulFormat short_float16;  // With runs of 16.
  MatmulFormat int8;
  MatmulFormat int4;
};

// Each is built for its instruction set: take them from dispatch.h, which asks the CPU first.
extern const MatmulKernels kScalarMatmul;
extern const MatmulKernels kAvx2Matmul;
extern const MatmulKernels kAvx512VnniMatmul;
extern const MatmulKernels kNeonMatmul;
extern const MatmulKernels kNeonDotMatmul;

}  // namespace outcrop::kernels
