// The sums of a convolution: dense or depthwise, int8 or float, from one template.
#pragma once

#include <type_traits>

#include "kernels/generic/vector.h"
#include "kernels/kernels.h"

namespace outcrop::kernels {

// What a word of input and a word of weights hold.
enum class Word { kFloat, kTwoInt16, kFourBytes };

template <typename Isa, Word kWord, bool kIsDepthwise>
class Accumulator {
 public:
  // The last block's vectors spill into the next pixel's first channels. So it goes first, and what
  // it spilled is overwritten: no store needs a mask.
  static void run(const Accumulation& job) {
    const int64_t window_words = job.run_count * job.run_words;
    const int64_t block_vectors = kHeaderRows * kTileVectors + window_words * kRowOf<kTileVectors>;
    for (int64_t block = (job.channels - 1) / kBlockChannels; block >= 0; --block) {
      run_block<kTileVectors>(job, block * kBlockChannels,
                              job.weights + block * block_vectors * kVectorBytes);
    }
  }

 private:
  using Element = std::conditional_t<kWord == Word::kFloat, float, int32_t>;
  using Vector = typename VectorOf<Element, Isa::kLanes>::Type;
  static constexpr int kRows = Isa::kTileRows;
  static constexpr int kTileVectors = Isa::kTileVectors;
  static constexpr int kBlockChannels = kTileVectors * Isa::kLanes;
  static constexpr int64_t kVectorBytes = Isa::kVectorBytes;

  // A weight plus its zero term needs 9 bits. Bytes hold the weight alone, and the zero term meets
  // the sum of the window's inputs, which one more vector of weights yields.
  static constexpr bool kSumsWindow = kWord == Word::kFourBytes;
  static constexpr int kHeaderRows = kSumsWindow ? 2 : 1;
  template <int kVectors>
  static constexpr int kRowOf = kSumsWindow ? kVectors + 1 : kVectors;

  static Vector vector(const uint8_t* row, int number) {
    return Isa::template load<Vector>(row + number * kVectorBytes);
  }

  static Vector multiply_add(Vector sums, Vector inputs, Vector weights) {
    if constexpr (kWord == Word::kFloat) {
      return Isa::multiply_add(sums, inputs, weights);
    } else if constexpr (kWord == Word::kTwoInt16) {
      return Isa::multiply_add_pairs(sums, inputs, weights);
    } else {
      return Isa::multiply_add_bytes(sums, inputs, weights);
    }
  }

  template <int kVectors>
  static void run_block(const Accumulation& job, int64_t first_channel, const uint8_t* weights) {
    if constexpr (kVectors > 1) {
      if (job.channels - first_channel <= int64_t{kVectors - 1} * Isa::kLanes) {
        return run_block<kVectors - 1>(job, first_channel, weights);
      }
    }
    run_tiles<kVectors>(job, first_channel, weights);
  }

  // Each tile of sums stays in registers through its whole window. That takes the unrolling.
  template <int kVectors>
  [[gnu::noinline]] static void run_tiles(const Accumulation job, int64_t first_channel,
                                          const uint8_t* header) {
    const uint8_t* input = job.input + (kIsDepthwise ? first_channel * kWordBytes : 0);
    const int64_t run_bytes = kIsDepthwise ? kWordBytes : job.run_words * kWordBytes;
    uint8_t* sums = job.sums + first_channel * kWordBytes;
    for (int64_t pixel = 0; pixel < job.pixel_count; pixel += kRows) {
      const uint8_t* windows[kRows];
      Vector tile[kRows][kRowOf<kVectors>];
#pragma GCC unroll 8
      for (int row = 0; row < kRows; ++row) {
        windows[row] = input + job.pixel_offsets[pixel + row];
#pragma GCC unroll 8
        for (int v = 0; v < kRowOf<kVectors>; ++v) {
          tile[row][v] = v < kVectors ? vector(header, v) : Vector{};
        }
      }

      const uint8_t* weights = header + kHeaderRows * kVectors * kVectorBytes;
      int64_t run = 0;
      do {
        int64_t offset = job.run_offsets[run];
        const int64_t end = offset + run_bytes;
        do {
          add_word<kVectors>(windows, offset, weights, tile);
          weights += kRowOf<kVectors> * kVectorBytes;
          offset += kWordBytes;
        } while (offset != end);
      } while (++run != job.run_count);

#pragma GCC unroll 8
      for (int row = 0; row < kRows; ++row) {
        store_pixel<kVectors>(header, tile[row], sums);
        sums += job.channels * kWordBytes;
      }
    }
  }

  template <int kVectors>
  [[gnu::always_inline]] static void add_word(const uint8_t* const (&windows)[kRows],
                                              int64_t offset, const uint8_t* weights,
                                              Vector (&tile)[kRows][kRowOf<kVectors>]) {
#pragma GCC unroll 8
    for (int row = 0; row < kRows; ++row) {
      const uint8_t* word = windows[row] + offset;
#pragma GCC unroll 8
      for (int v = 0; v < kRowOf<kVectors>; ++v) {
        const Vector inputs =
            kIsDepthwise ? vector(word, v) : Isa::splat(Isa::template load<Element>(word));
        tile[row][v] = multiply_add(tile[row][v], inputs, vector(weights, v));
      }
    }
  }

  template <int kVectors>
  [[gnu::always_inline]] static void store_pixel(const uint8_t* header,
                                                 const Vector (&pixel)[kRowOf<kVectors>],
                                                 uint8_t* sums) {
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) {
      Vector sum = pixel[v];
      if constexpr (kSumsWindow) {
        sum += pixel[kVectors] * vector(header, kVectors + v);
      }
      Isa::store(sums + v * kVectorBytes, sum);
    }
  }
};

}  // namespace outcrop::kernels
