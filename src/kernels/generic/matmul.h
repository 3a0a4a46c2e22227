// The matmul kernels of one instruction set. portable/matmul.cpp documents what that must have.
#pragma once

#include <type_traits>

#include "base/half.h"
#include "kernels/generic/vector.h"
#include "kernels/matmul.h"

namespace outcrop::kernels {

inline constexpr int kTileDepth = 32;
// A panel of this depth fills half of a first-level cache.
inline constexpr int kMostPanelWords = 256;

// ---- How each type of elements becomes words, and how those multiply

template <typename Isa, int kDepth>
struct HalfWords {
  using Vector = typename Isa::Floats;
  static constexpr int kRun = kDepth;
  static constexpr int kPlanes = 1;
  static constexpr int kBias = 0;
  static constexpr int kMostWords = kMostPanelWords;
  static constexpr int kSourceBytes = Isa::kLanes * sizeof(Half);  // Of one vector.
  static constexpr int kWordElements = 1;

  static Vector of_b(const uint8_t* source, int /*plane*/) {
    return Isa::widen(reinterpret_cast<const Half*>(source));
  }
  static Vector of_a(const uint8_t* source, int plane) { return of_b(source, plane); }
  static Vector add(Vector sums, Vector b, Vector a) { return Isa::multiply_add(sums, b, a); }
  static Vector total(Vector sums) { return sums; }
};

template <typename Isa>
struct Int8Words {
  using Vector = typename Isa::Ints;
  static constexpr int kWordElements = Isa::kInt8PerWord;
  static constexpr int kRun = kTileDepth / kWordElements;
  static constexpr int kPlanes = 1;
  static constexpr int kBias = Isa::kInt8Bias;
  static constexpr int kMostWords = kMostPanelWords;
  static constexpr int kSourceBytes = Isa::kLanes * kWordElements;

  static Vector of_a(const uint8_t* source, int /*plane*/) { return Isa::int8_words(source); }
  static Vector of_b(const uint8_t* source, int plane) {
    constexpr auto kSignBits = static_cast<int32_t>(0x80808080);
    return kBias == 0 ? of_a(source, plane) : of_a(source, plane) ^ kSignBits;
  }
  static Vector add(Vector sums, Vector b, Vector a) { return Isa::add_int8(sums, b, a); }
  static Vector total(Vector sums) { return sums; }
};

template <typename Isa>
struct Int4Words {
  using Vector = typename Isa::Ints;
  static constexpr int kWordElements = 4;
  static constexpr int kPlanes = 2;
  static constexpr int kRun = kTileDepth / kPlanes / kWordElements;
  static constexpr int kBias = 8;
  // The sums may have 16 bits until total(): 128 * 2 * 15 * 8 fits.
  static constexpr int kMostWords = 128;
  static constexpr int kSourceBytes = Isa::kVectorBytes;

  static Vector of_b(const uint8_t* source, int plane) {
    constexpr auto kSignBits = static_cast<int32_t>(0x88888888);
    constexpr int32_t kLowNibbles = 0x0F0F0F0F;
    return ((Isa::template load<Vector>(source) ^ kSignBits) >> (plane * 4)) & kLowNibbles;
  }
  static Vector of_a(const uint8_t* source, int plane) {
    using SignedBytes = typename VectorOf<int8_t, Isa::kVectorBytes>::Type;
    return reinterpret_cast<Vector>(reinterpret_cast<SignedBytes>(of_b(source, plane)) - kBias);
  }
  static Vector add(Vector sums, Vector b, Vector a) { return Isa::add_int4(sums, b, a); }
  static Vector total(Vector sums) { return Isa::total_int4(sums); }
};

// ---- The loops

template <typename Isa, typename Words>
class Multiplier {
 public:
  static constexpr MatmulFormat format() {
    return {kRun,      kPlanes,      Words::kWordElements, Words::kBias,  Words::kMostWords / kRun,
            widen_row, multiply_row, widen_tiles,          multiply_panel};
  }

 private:
  using Vector = typename Words::Vector;
  using Element = std::conditional_t<std::is_same_v<Vector, typename Isa::Floats>, float, int32_t>;

  static constexpr int kLanes = Isa::kLanes;
  static constexpr int kRun = Words::kRun;
  static constexpr int kPlanes = Words::kPlanes;
  static constexpr int kColumns = Isa::kGroupColumns;
  static constexpr int kVectors = Isa::kPanelVectors;
  static constexpr int kMostColumns = 64;
  // A unit is one column's run in several vectors, or several columns' runs in one vector.
  static constexpr int kUnitVectors = kRun > kLanes ? kRun / kLanes : 1;
  static constexpr int kUnitColumns = kRun < kLanes ? kLanes / kRun : 1;
  static constexpr int kUnitBytes = kUnitVectors * Words::kSourceBytes;
  static_assert(kColumns % kUnitColumns == 0);

  static Vector load(const MatmulWord* words) { return Isa::template load<Vector>(words); }
  static Element element(const MatmulWord* word) { return Isa::template load<Element>(word); }

  static void widen_row(const uint8_t* row, int64_t tiles, int64_t plane_words, MatmulWord* words) {
    for (int64_t word = 0; word < tiles * kRun; word += kLanes, row += Words::kSourceBytes) {
      for (int plane = 0; plane < kPlanes; ++plane) {
        Isa::store(words + plane * plane_words + word, Words::of_a(row, plane));
      }
    }
  }

  // Once for each column of a unit.
  static Vector repeat_run(const MatmulWord* run) {
    if constexpr (kUnitColumns == 1) {
      return load(run);
    }
    Vector repeated{};
    for (int lane = 0; lane < kLanes; ++lane) {
      repeated[lane] = element(run + lane % kRun);
    }
    return repeated;
  }

  // Adds `count` tiles from each of kStreams consecutive parts of the run. Memory is the
  // bottleneck, and it serves several streams faster than one. The sums stay in memory, so that
  // each stream is read strictly in order.
  template <int kStreams>
  static void add_tiles(const MatmulWord* row, int64_t plane_words, TileRun part, Vector* lanes) {
    constexpr int kParts = kPlanes * kUnitVectors;
    const int64_t stream_bytes = part.count * part.stride;
    for (int64_t tile = 0; tile < part.count; ++tile, row += kRun) {
      Vector a[kStreams][kParts];
      for (int stream = 0; stream < kStreams; ++stream) {
        for (int v = 0; v < kParts; ++v) {
          a[stream][v] = repeat_run(row + stream * part.count * kRun +
                                    v / kUnitVectors * plane_words + v % kUnitVectors * kLanes);
        }
      }
      // After its last tile, a stream goes on in the next column of tiles.
      const int64_t ahead =
          part.stride + (tile + 1 < part.count ? 0 : (kStreams - 1) * stream_bytes);
      const uint8_t* source = part.first + tile * part.stride;
      for (int64_t unit = 0; unit < part.columns / kUnitColumns; ++unit, source += kUnitBytes) {
        Vector sum = lanes[unit];
#pragma GCC unroll 4
        for (int stream = 0; stream < kStreams; ++stream) {
          const uint8_t* own = source + stream * stream_bytes;
          __builtin_prefetch(own + ahead);
          Vector products{};
#pragma GCC unroll 8
          for (int v = 0; v < kParts; ++v) {
            const Vector b =
                Words::of_b(own + v % kUnitVectors * Words::kSourceBytes, v / kUnitVectors);
            products = Words::add(products, b, a[stream][v]);
          }
          sum += Words::total(products);
        }
        lanes[unit] = sum;
      }
    }
  }

  static void multiply_row(const MatmulWord* row, int64_t plane_words, const TileRun& tiles,
                           MatmulWord* sums) {
    constexpr int kStreams = 4;
    Vector lanes[kMostColumns / kUnitColumns];
    for (int64_t unit = 0; unit < tiles.columns / kUnitColumns; ++unit) {
      lanes[unit] = Vector{};
    }
    const int64_t most = tiles.count / kStreams * kStreams;
    add_tiles<kStreams>(row, plane_words,
                        {tiles.first, tiles.stride, most / kStreams, tiles.columns}, lanes);
    add_tiles<1>(
        row + most * kRun, plane_words,
        {tiles.first + most * tiles.stride, tiles.stride, tiles.count - most, tiles.columns},
        lanes);
    for (int64_t column = 0; column < tiles.columns; ++column) {
      constexpr int kColumnLanes = kLanes / kUnitColumns;
      Element sum = element(sums + column);
      for (int lane = 0; lane < kColumnLanes; ++lane) {
        sum += lanes[column / kUnitColumns][column % kUnitColumns * kColumnLanes + lane];
      }
      Isa::store(sums + column, sum);
    }
  }

  static void widen_tiles(const TileRun& run, int64_t first_column, MatmulWord* words) {
    const TileRun tiles = run;  // The stores below could alias it.
    const int64_t plane_words = tiles.count * kColumns * kRun;
    for (int64_t column = 0; column < tiles.columns; column += kUnitColumns) {
      const int64_t place = first_column + column;
      MatmulWord* target =
          words + place / kColumns * kPlanes * plane_words + place % kColumns * kRun;
      const uint8_t* source = tiles.first + column / kUnitColumns * kUnitBytes;
      for (int64_t tile = 0; tile < tiles.count; ++tile) {
#pragma GCC unroll 8
        for (int v = 0; v < kPlanes * kUnitVectors; ++v) {
          const int plane = v / kUnitVectors;
          Isa::store(target + plane * plane_words + v % kUnitVectors * kLanes,
                     Words::of_b(source + v % kUnitVectors * Words::kSourceBytes, plane));
        }
        source += tiles.stride;
        target += kColumns * kRun;
      }
    }
  }

  __attribute__((always_inline)) static void add_word(const MatmulWord* panel,
                                                      const MatmulWord* group, Vector* sums) {
    Vector a[kVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      a[v] = load(panel + v * kLanes);
    }
#pragma GCC unroll 32
    for (int i = 0; i < kColumns * kVectors; ++i) {
      const Vector b = Isa::splat(element(group + i / kVectors * kRun));
      sums[i] = Words::add(sums[i], b, a[i % kVectors]);
    }
  }

  static void multiply_panel(const MatmulWord* panel, const MatmulWord* group, int64_t tiles,
                             MatmulWord* sums) {
    constexpr int kUnrolledWords = 4;
    Vector tile_sums[kColumns * kVectors] = {};
    for (int64_t tile = 0; tile < tiles; ++tile, group += kColumns * kRun) {
      for (int first = 0; first < kRun; first += kUnrolledWords) {
#pragma GCC unroll 4
        for (int word = 0; word < kUnrolledWords; ++word, panel += kVectors * kLanes) {
          add_word(panel, group + first + word, tile_sums);
        }
      }
    }
#pragma GCC unroll 32
    for (int i = 0; i < kColumns * kVectors; ++i) {
      Isa::store(sums + i * kLanes, load(sums + i * kLanes) + Words::total(tile_sums[i]));
    }
  }
};

template <typename Isa>
constexpr MatmulKernels make_matmul_kernels() {
  return {Isa::kPanelVectors * Isa::kLanes,
          Isa::kGroupColumns,
          Multiplier<Isa, HalfWords<Isa, kTileDepth>>::format(),
          Multiplier<Isa, HalfWords<Isa, kTileDepth / 2>>::format(),
          Multiplier<Isa, Int8Words<Isa>>::format(),
          Multiplier<Isa, Int4Words<Isa>>::format()};
}

}  // namespace outcrop::kernels
