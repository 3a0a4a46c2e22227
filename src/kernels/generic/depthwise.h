// The sums of a depthwise convolution. They are floats for int8 input too: up to 2^24 those are
// exact, and their products need no pairing of taps.
#pragma once

#include "base/half.h"
#include "kernels/generic/vector.h"
#include "kernels/kernels.h"
#include "kernels/panels.h"

namespace outcrop::kernels {

template <typename Isa>
class DepthwiseSums {
 public:
  static void run(const Accumulation& job, DataType input, int64_t stride) {
    switch (input) {
      case DataType::kInt8: return run_from<int8_t>(job, stride);
      case DataType::kFloat16: return run_from<Half>(job, stride);
      default: return run_from<float>(job, stride);
    }
  }

 private:
  using Floats = typename Isa::Floats;
  // A tile is one vector of this many pixels, which hides the latency of their additions.
  static constexpr int kPixels = kSlidingPixels;
  static_assert(kTilePixels % kPixels == 0);

  template <typename Input>
  static void run_from(const Accumulation& job, int64_t stride) {
    if (job.run_words == 3) {
      (stride == 1 ? run_tiles<Input, 3, 1> : run_tiles<Input, 3, 2>)(job);
    } else if (job.run_words == kWideTaps) {
      (stride == 1 ? run_tiles<Input, kWideTaps, 1> : run_tiles<Input, kWideTaps, 2>)(job);
    } else {
      run_tiles<Input, 1, 1>(job);
    }
  }

  // As in the dense kernel, the last vector goes first, since it may spill into the next pixel.
  template <typename Input, int kTaps, int kStride>
  [[gnu::noinline]] static void run_tiles(const Accumulation& given) {
    const Accumulation job = given;
    for (int64_t pixel = 0; pixel < job.pixel_count; pixel += kPixels) {
      for (int64_t vector = (job.channels - 1) / Isa::kLanes; vector >= 0; --vector) {
        const int64_t channel = vector * Isa::kLanes;
        const uint8_t* panel = job.panels + vector * job.panel_bytes;
        Floats tile[kPixels];
#pragma GCC unroll 8
        for (Floats& sum : tile) {
          sum = Isa::template load<Floats>(panel);
        }
        const uint8_t* weights = panel + kPanelHeadVectors * Isa::kVectorBytes;
        int64_t run = 0;
        do {
          const uint8_t* input = job.input + job.run_offsets[run] + channel * sizeof(Input);
          add_run<Input, kTaps, kStride>(input, job.pixel_offsets + pixel, job.channels, weights,
                                         tile);
          weights += kTaps * Isa::kVectorBytes;
        } while (++run != job.run_count);
        uint8_t* sums = job.sums + (pixel * job.channels + channel) * kWordBytes;
#pragma GCC unroll 8
        for (const Floats& sum : tile) {
          Isa::store(sums, sum);
          sums += job.channels * kWordBytes;
        }
      }
    }
  }

  // Each input is converted once, and meets all the taps that reach it.
  template <typename Input, int kTaps, int kStride>
  [[gnu::always_inline]] static void add_run(const uint8_t* input, const int32_t* pixel_offsets,
                                             int64_t channels, const uint8_t* weights,
                                             Floats (&tile)[kPixels]) {
    Floats factors[kTaps];
#pragma GCC unroll 8
    for (int tap = 0; tap < kTaps; ++tap) {
      factors[tap] = Isa::template load<Floats>(weights + tap * Isa::kVectorBytes);
    }
    const auto* next = reinterpret_cast<const Input*>(input + pixel_offsets[0]);
#pragma GCC unroll 32
    for (int column = 0; column < (kPixels - 1) * kStride + kTaps; ++column) {
      if constexpr (kTaps == 1) {
        next = reinterpret_cast<const Input*>(input + pixel_offsets[column]);
      }
      const Floats values = Isa::read_floats(next);
      next += channels;
      asm("" : "+r"(next));  // Or the compiler keeps each column's offset on the stack.
#pragma GCC unroll 8
      for (int tap = 0; tap < kTaps; ++tap) {
        const int pixel = (column - tap) / kStride;
        if (column >= tap && (column - tap) % kStride == 0 && pixel < kPixels) {
          tile[pixel] = Isa::multiply_add(tile[pixel], values, factors[tap]);
        }
      }
    }
  }
};

}  // namespace outcrop::kernels
