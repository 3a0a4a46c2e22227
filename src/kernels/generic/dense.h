// The sums of a dense convolution or a matrix product, for every type of weight.
#pragma once

#include <type_traits>

#include "base/half.h"
#include "kernels/generic/vector.h"
#include "kernels/kernels.h"
#include "kernels/panels.h"

namespace outcrop::kernels {

template <typename Isa, typename Weight, bool kIsFused = true>
class DenseSums {
 public:
  // The last block's vectors spill into the next pixel's first channels. So it goes first, and what
  // it spilled is overwritten: no store needs a mask.
  static void run(const Accumulation& job) {
    constexpr int kBlockChannels = Isa::kTileVectors * Isa::kLanes;
    for (int64_t block = (job.channels - 1) / kBlockChannels; block >= 0; --block) {
      run_block<Isa::kTileVectors>(job, block * kBlockChannels);
    }
  }

 private:
  static constexpr bool kIsInt8 = std::is_same_v<Weight, int8_t>;
  static constexpr bool kHasBytes = kIsInt8 && Isa::kHasByteWords;
  static constexpr int kWordValues = kHasBytes ? 4 : std::is_integral_v<Weight> ? 2 : 1;
  static constexpr int64_t kWordWeightBytes = Isa::kLanes * kWordValues * sizeof(Weight);
  static constexpr int64_t kVectorBytes = Isa::kVectorBytes;
  // Each row of a tile needs a register for its address.
  static constexpr int kMostRows = 8;

  using Element = std::conditional_t<std::is_integral_v<Weight>, int32_t, float>;
  using Vector = typename VectorOf<Element, Isa::kLanes>::Type;

  static Vector read_weights(const uint8_t* address) {
    if constexpr (!std::is_integral_v<Weight>) {
      return Isa::read_floats(reinterpret_cast<const Weight*>(address));
    } else if constexpr (kHasBytes) {
      return Isa::template load<Vector>(address);
    } else if constexpr (kIsInt8) {
      return Isa::arrange_pairs(Isa::widen_pairs(address));
    } else {
      return Isa::arrange_pairs(Isa::template load<typename Isa::Shorts>(address));
    }
  }

  static Vector multiply_add(Vector sums, Vector inputs, Vector weights) {
    if constexpr (!kIsFused) {
      return sums + inputs * weights;
    } else if constexpr (!std::is_integral_v<Weight>) {
      return Isa::multiply_add(sums, inputs, weights);
    } else if constexpr (kHasBytes) {
      return Isa::multiply_add_bytes(sums, inputs, weights);
    } else {
      return Isa::multiply_add_pairs(sums, inputs, weights);
    }
  }

  // A few last pixels go one by one, and more as a whole tile.
  template <int kVectors>
  static void run_block(const Accumulation& job, int64_t first_channel) {
    if constexpr (kVectors > 1) {
      if (job.channels - first_channel <= int64_t{kVectors - 1} * Isa::kLanes) {
        return run_block<kVectors - 1>(job, first_channel);
      }
    }
    constexpr int kFitting = Isa::kTileSums / kVectors;
    constexpr int kRows = kFitting < kMostRows ? kFitting : kMostRows;
    static_assert(kTilePixels % kRows == 0);
    const int64_t rest = job.pixel_count % kRows;
    // A lone row of floats waits for each of its additions.
    constexpr int kMostSingle = std::is_integral_v<Weight> ? kRows / 2 : 1;
    const int64_t in_tiles = job.pixel_count - (rest <= kMostSingle ? rest : 0);
    run_tiles<kRows, kVectors>(job, first_channel, 0, in_tiles);
    if (in_tiles < job.pixel_count) {
      run_tiles<1, kVectors>(job, first_channel, in_tiles, job.pixel_count);
    }
  }

  // Each tile of sums stays in registers through its whole window. That takes the unrolling.
  template <int kRows, int kVectors>
  [[gnu::noinline]] static void run_tiles(const Accumulation& given, int64_t first_channel,
                                          int64_t first_pixel, int64_t end_pixel) {
    const Accumulation job = given;  // Stores cannot change a copy.
    const uint8_t* panels = job.panels + first_channel / Isa::kLanes * job.panel_bytes;
    uint8_t* sums = job.sums + (first_pixel * job.channels + first_channel) * kWordBytes;
    for (int64_t pixel = first_pixel; pixel < end_pixel; pixel += kRows) {
      const uint8_t* windows[kRows];
      Vector tile[kRows][kVectors];
#pragma GCC unroll 8
      for (int row = 0; row < kRows; ++row) {
        windows[row] = job.input + job.pixel_offsets[pixel + row];
      }
      start(job, panels, pixel, tile);

      const uint8_t* weights = panels + kPanelHeadVectors * kVectorBytes;
      int64_t run = 0;
      do {
        int64_t offset = job.run_offsets[run];
        const int64_t end = offset + job.run_words * kWordBytes;
        do {
          add_word(windows, offset, weights, job.panel_bytes, tile);
          weights += kWordWeightBytes;
          offset += kWordBytes;
        } while (offset != end);
      } while (++run != job.run_count);

#pragma GCC unroll 8
      for (int row = 0; row < kRows; ++row, sums += job.channels * kWordBytes) {
#pragma GCC unroll 8
        for (int v = 0; v < kVectors; ++v) {
          Isa::store(sums + v * kVectorBytes, tile[row][v]);
        }
      }
    }
  }

  template <int kRows, int kVectors>
  [[gnu::always_inline]] static void start(const Accumulation& job, const uint8_t* panels,
                                           int64_t pixel, Vector (&tile)[kRows][kVectors]) {
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) {
      const uint8_t* head = panels + v * job.panel_bytes;
#pragma GCC unroll 8
      for (int row = 0; row < kRows; ++row) {
        tile[row][v] = Isa::template load<Vector>(head);
        if constexpr (kIsInt8) {
          using Unsigned = typename Isa::Unsigned;
          const Unsigned term = Isa::template load<Unsigned>(head + kVectorBytes) *
                                static_cast<uint32_t>(job.window_sums[pixel + row]);
          tile[row][v] = reinterpret_cast<Vector>(reinterpret_cast<Unsigned>(tile[row][v]) + term);
        }
      }
    }
  }

  template <int kRows, int kVectors>
  [[gnu::always_inline]] static void add_word(const uint8_t* const (&windows)[kRows],
                                              int64_t offset, const uint8_t* weights,
                                              int64_t panel_bytes,
                                              Vector (&tile)[kRows][kVectors]) {
    Vector factors[kVectors];
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) {
      factors[v] = read_weights(weights + v * panel_bytes);
    }
#pragma GCC unroll 8
    for (int row = 0; row < kRows; ++row) {
      const Vector inputs = Isa::splat(Isa::template load<Element>(windows[row] + offset));
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) {
        tile[row][v] = multiply_add(tile[row][v], inputs, factors[v]);
      }
    }
  }
};

template <typename Isa>
void sum_windows(const Accumulation& given, int64_t padding, int32_t* sums) {
  using Ints = typename Isa::Ints;
  const Accumulation job = given;
  const int64_t run_bytes = job.run_words * kWordBytes - padding;
  const int64_t last = (run_bytes - 1) / Isa::kVectorBytes * Isa::kVectorBytes;
  uint8_t marks[Isa::kVectorBytes] = {};
  std::memset(marks, UINT8_MAX, run_bytes - last);
  const auto in_run = Isa::template load<Ints>(marks);
  for (int64_t pixel = 0; pixel < job.pixel_count; ++pixel) {
    Ints sum{};
    for (int64_t run = 0; run < job.run_count; ++run) {
      const uint8_t* words = job.input + job.pixel_offsets[pixel] + job.run_offsets[run];
      for (int64_t done = 0; done < last; done += Isa::kVectorBytes) {
        sum = Isa::add_up_words(sum, Isa::template load<Ints>(words + done));
      }
      sum = Isa::add_up_words(sum, Isa::template load<Ints>(words + last) & in_run);
    }
    sums[pixel] = Isa::total(sum);
  }
  for (int64_t spare = job.pixel_count; spare % kTilePixels != 0; ++spare) {
    sums[spare] = 0;
  }
}

}  // namespace outcrop::kernels
