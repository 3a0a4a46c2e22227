#include "matmul/cpu_product.h"

#include <numeric>

#include "base/arithmetic.h"
#include "matmul/narrow_b.h"
#include "matmul/pack.h"

namespace outcrop::matmul {
namespace {

using kernels::MatmulFormat;
using kernels::MatmulKernels;
using kernels::TileRun;
using Word = kernels::MatmulWord;

// A task's sums for so many rows and columns fit the second-level cache, beside its part of B.
constexpr int64_t kBlockRows = 512;
constexpr int64_t kBlockColumns = 96;
// So that a block is whole tiles, and whole groups of columns.
constexpr int64_t kWidestStrip = 32;
constexpr int64_t kMostNarrowTiles = 16;
// Less is not worth waking a thread for.
constexpr int64_t kFewestBytesForThreads = int64_t{64} * 1024;

const MatmulFormat& format_for(const Product& product, const MatmulKernels& kernels) {
  if (product.has_float_sums()) {
    const bool has_short_runs = product.types.tiles.b_depth == kernels.short_float16.run_words;
    return has_short_runs ? kernels.short_float16 : kernels.float16;
  }
  return product.types.a == Element::kInt8 ? kernels.int8 : kernels.int4;
}

// Fills `total` words with copies of the first `count`.
void repeat(Word* words, int64_t count, int64_t total) {
  for (; count < total; count *= 2) {
    std::copy_n(words, std::min(count, total - count), words + count);
  }
}

// Rows of B, as [first, end).
struct Depths {
  int64_t first;
  int64_t end;
};

// Some rows of A by some columns of B.
struct Block {
  int64_t first_row;
  int64_t rows;
  int64_t first_column;
  int64_t columns;
};

// One thread's memory.
struct Scratch {
  uint8_t* plain_row;
  Word* row;
  uint8_t* narrow_tiles;
  Word* tiles;
  Word* sums;
  double* totals;
};

class CpuProduct {
 public:
  CpuProduct(const Product& product, const Quantization& quantization, Operands operands,
             const MatmulKernels& kernels)
      : product_(product),
        operands_(operands),
        finisher_(product, quantization, operands),
        format_(format_for(product, kernels)),
        b_(product.native_b()),
        group_columns_(kernels.group_columns),
        // Below that, most lanes of a panel would be idle.
        panel_rows_(product.m * 2 < kernels.panel_rows ? 1 : kernels.panel_rows),
        block_rows_(std::min(round_up(product.m, panel_rows_), kBlockRows)),
        block_columns_(panel_rows_ == 1 ? std::max(b_.tile_columns, kWidestStrip) : kBlockColumns),
        plane_words_(words_before(product.k) + kernels::kMatmulPadding / kSizeOf<Word>) {}

  void run(ThreadPool& threads, CpuWorkspace& workspace);

 private:
  int64_t words_before(int64_t k) const { return k / b_.tile_depth * format_.run_words; }
  // The words of a row, or of a panel, are [plane][tile][run][row].
  Word* a_words(int64_t row, int plane, int64_t k) const {
    return a_ + row * format_.planes * plane_words_ +
           (plane * plane_words_ + words_before(k)) * panel_rows_;
  }
  Word* bias_terms(int64_t group) const { return a_words(block_rows_, 0, 0) + group * block_rows_; }

  int64_t lay_out(uint8_t* memory, Scratch& scratch) const;
  void widen_rows(int64_t first_row, int64_t row, const Scratch& scratch) const;
  TileRun tiles_of(Depths depths, int64_t column, int64_t columns, const Scratch& scratch) const;
  void multiply_rows(const Block& block, Depths depths, const Scratch& scratch) const;
  void multiply_panels(const Block& block, Depths depths, const Scratch& scratch) const;
  void multiply_block(const Block& block, const Scratch& scratch) const;

  const Product& product_;
  Operands operands_;
  Finisher finisher_;
  const MatmulFormat& format_;
  TiledLayout b_;
  int64_t group_columns_;
  int64_t panel_rows_;
  int64_t block_rows_;
  int64_t block_columns_;
  int64_t plane_words_;
  Word* a_ = nullptr;  // The current block of rows, and then its bias terms.
};

// The result is the bytes that it takes.
int64_t CpuProduct::lay_out(uint8_t* memory, Scratch& scratch) const {
  int64_t size = 0;
  const auto take = [&](auto*& part, int64_t count) {
    part =
        memory == nullptr ? nullptr : reinterpret_cast<std::decay_t<decltype(part)>>(memory + size);
    size += round_up(count * static_cast<int64_t>(sizeof(*part)), kCacheLine);
  };
  const int64_t tile_size = bytes_of(b_.tile_depth * b_.tile_columns, product_.types.a);
  take(scratch.plain_row, bytes_of(product_.k, product_.types.a) + kernels::kMatmulPadding);
  take(scratch.row, format_.planes * plane_words_);
  take(scratch.narrow_tiles,
       std::max<int64_t>(kMostNarrowTiles, format_.most_panel_tiles) * tile_size);
  take(scratch.tiles,
       kBlockColumns * format_.planes * format_.most_panel_tiles * format_.run_words);
  take(scratch.sums, block_rows_ * block_columns_);
  take(scratch.totals, finisher_.groups() > 1 ? block_rows_ * block_columns_ : 0);
  return size;
}

// One panel. Rows beyond A's end repeat its last one, and their sums are dropped.
void CpuProduct::widen_rows(int64_t first_row, int64_t row, const Scratch& scratch) const {
  const int64_t words = words_before(product_.k);
  const int64_t group_bytes = words_before(finisher_.group_depth()) * kSizeOf<Word>;
  for (int64_t lane = 0; lane < panel_rows_; ++lane) {
    copy_rows(operands_.a, product_.a_layout(), std::min(first_row + row + lane, product_.m - 1),
              scratch.plain_row, {1, product_.k}, product_.k, product_.types.a);
    Word* widened = panel_rows_ == 1 ? a_words(row, 0, 0) : scratch.row;
    format_.widen_row(scratch.plain_row, product_.k / b_.tile_depth, plane_words_, widened);
    for (int plane = 0; plane < format_.planes && panel_rows_ > 1; ++plane) {
      Word* target = a_words(row, plane, 0) + lane;
      const int64_t stride = panel_rows_;
      for (int64_t word = 0; word < words; ++word) {
        target[word * stride] = widened[plane * plane_words_ + word];
      }
    }
    // What B's bias adds to each of the row's sums. Only words of bytes have one.
    for (int64_t group = 0; group < finisher_.groups(); ++group) {
      int32_t sum = 0;
      for (int plane = 0; plane < format_.planes && format_.b_bias != 0; ++plane) {
        const auto* bytes = reinterpret_cast<const int8_t*>(widened + plane * plane_words_);
        sum = std::accumulate(bytes + group * group_bytes, bytes + (group + 1) * group_bytes, sum);
      }
      bias_terms(group)[row + lane] = 0U - static_cast<Word>(sum) * format_.b_bias;
    }
  }
}

// They lie in one segment and one column of tiles.
TileRun CpuProduct::tiles_of(Depths depths, int64_t column, int64_t columns,
                             const Scratch& scratch) const {
  const Types& types = product_.types;
  const int64_t tile_elements = b_.tile_depth * b_.tile_columns;
  TileRun tiles = {operands_.b + bytes_of(b_.index(depths.first, column), types.b),
                   bytes_of(tile_elements, types.a), (depths.end - depths.first) / b_.tile_depth,
                   columns};
  if (types.b != types.a) {
    widen_b(types, tiles.first, tiles.count * tile_elements, scratch.narrow_tiles);
    tiles.first = scratch.narrow_tiles;
  }
  return tiles;
}

void CpuProduct::multiply_rows(const Block& block, Depths depths, const Scratch& scratch) const {
  for (int64_t column = 0; column < block.columns; column += b_.tile_columns) {
    const TileRun tiles = tiles_of(depths, block.first_column + column, b_.tile_columns, scratch);
    for (int64_t row = 0; row < block.rows; ++row) {
      format_.multiply_row(a_words(row, 0, depths.first), plane_words_, tiles,
                           scratch.sums + row * block_columns_ + column);
    }
  }
}

void CpuProduct::multiply_panels(const Block& block, Depths depths, const Scratch& scratch) const {
  const int64_t strip = std::min(b_.tile_columns, kWidestStrip);
  const int64_t tiles = (depths.end - depths.first) / b_.tile_depth;
  std::array<const uint8_t*, kBlockColumns> ahead{};  // Where each column goes on.
  for (int64_t column = 0; column < block.columns; column += strip) {
    const TileRun run = tiles_of(depths, block.first_column + column, strip, scratch);
    format_.widen_tiles(run, column, scratch.tiles);
    ahead[column / strip] = run.first + run.count * run.stride;
  }
  // The next tiles are fetched bit by bit, while these are multiplied.
  const int64_t strip_lines =
      bytes_of(tiles * b_.tile_depth * b_.tile_columns, product_.types.a) / kCacheLine;
  const int64_t groups = divide_up(block.columns, group_columns_);
  const int64_t lines_per_step =
      divide_up(strip_lines, divide_up(block.rows, panel_rows_) * groups);
  int64_t fetched = 0;
  const int64_t plane_words = tiles * group_columns_ * format_.run_words;
  for (int64_t row = 0; row < block.rows; row += panel_rows_) {
    for (int64_t group = 0; group < groups; ++group) {
      for (const int64_t end = std::min(fetched + lines_per_step, strip_lines); fetched < end;
           ++fetched) {
        for (int64_t number = 0; number * strip < block.columns; ++number) {
          __builtin_prefetch(ahead[number] + fetched * kCacheLine, 0, 2);
        }
      }
      for (int plane = 0; plane < format_.planes; ++plane) {
        format_.multiply_panel(
            a_words(row, plane, depths.first),
            scratch.tiles + (group * format_.planes + plane) * plane_words, tiles,
            scratch.sums + row * block_columns_ + group * group_columns_ * panel_rows_);
      }
    }
  }
}

// The sums are [panel][column][row of the panel].
void CpuProduct::multiply_block(const Block& block, const Scratch& scratch) const {
  const bool is_narrow = product_.types.b != product_.types.a;
  const int64_t most_tiles = panel_rows_ > 1 ? format_.most_panel_tiles
                             : is_narrow     ? kMostNarrowTiles
                                             : product_.k / b_.tile_depth;
  for (int64_t group = 0; group < finisher_.groups(); ++group) {
    for (int64_t row = 0; row < block.rows; row += panel_rows_) {
      Word* sums = scratch.sums + row * block_columns_;
      std::copy_n(bias_terms(group) + row, panel_rows_, sums);
      repeat(sums, panel_rows_, panel_rows_ * block_columns_);
    }
    const int64_t end = (group + 1) * finisher_.group_depth();
    for (Depths depths = {0, group * finisher_.group_depth()}; depths.end < end;) {
      depths = {depths.end, std::min({depths.end + most_tiles * b_.tile_depth,
                                      b_.segment_end(depths.end), end})};
      panel_rows_ == 1 ? multiply_rows(block, depths, scratch)
                       : multiply_panels(block, depths, scratch);
    }
    for (int64_t row = 0; row < block.rows; row += panel_rows_) {
      const Sums sums = {scratch.sums + row * block_columns_,
                         1,
                         panel_rows_,
                         block.first_row + row,
                         std::min(panel_rows_, block.rows - row),
                         block.first_column,
                         block.columns};
      finisher_.take(sums, group,
                     finisher_.groups() > 1 ? scratch.totals + row * block_columns_ : nullptr);
    }
  }
}

void CpuProduct::run(ThreadPool& threads, CpuWorkspace& workspace) {
  Scratch unused{};
  const int64_t scratch_size = lay_out(nullptr, unused);
  const auto grow = [](AlignedBuffer& buffer, int64_t size) {
    if (buffer.size() < size) {
      buffer = AlignedBuffer(size);
    }
  };
  grow(workspace.a,
       block_rows_ * (format_.planes * plane_words_ + finisher_.groups()) * kSizeOf<Word>);
  grow(workspace.threads, scratch_size * threads.thread_count());
  a_ = workspace.a.as<Word>();
  const bool is_small = product_.byte_size(Matrix::kB) < kFewestBytesForThreads / product_.m;
  const auto share_out = [&](int64_t count, auto work) {
    const auto run_task = [&](int64_t task, int thread) {
      Scratch scratch{};
      lay_out(workspace.threads.data() + thread * scratch_size, scratch);
      work(task, scratch);
    };
    if (!is_small) {
      return threads.run(count, run_task);
    }
    for (int64_t task = 0; task < count; ++task) {
      run_task(task, 0);
    }
  };
  for (int64_t first_row = 0; first_row < product_.m; first_row += block_rows_) {
    const int64_t rows = std::min(block_rows_, product_.m - first_row);
    share_out(divide_up(rows, panel_rows_), [&](int64_t panel, const Scratch& scratch) {
      widen_rows(first_row, panel * panel_rows_, scratch);
    });
    share_out(divide_up(product_.n, block_columns_), [&](int64_t block, const Scratch& scratch) {
      const int64_t first = block * block_columns_;
      multiply_block({first_row, rows, first, std::min(block_columns_, product_.n - first)},
                     scratch);
    });
  }
}

}  // namespace

void multiply_on_cpu(const Product& product, const Quantization& quantization, Operands operands,
                     const MatmulKernels& kernels, ThreadPool& threads, CpuWorkspace& workspace) {
  CpuProduct(product, quantization, operands, kernels).run(threads, workspace);
}

}  // namespace outcrop::matmul
