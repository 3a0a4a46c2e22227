// The inner loops, as one table for each instruction set.
//
// Every table gives the same bits. Integer sums are exact, a product of two float16 values is exact
// in float32, sums are added in one order, and the compiler may not fuse other multiplications
// with additions.
#pragma once

#include <cstdint>

#include "base/data_type.h"

namespace outcrop::kernels {

// intercept + slope * x. The two lie side by side, so that one load fetches both.
struct Line {
  float intercept;
  float slope;
};

// A piecewise linear function. `x` lies in segment floor(x * segments_per_unit + origin), or in the
// nearest one. Its value is that of the segment's line.
struct Segments {
  const Line* lines = nullptr;
  float segments_per_unit = 0;
  float origin = 0;
  float last = 0;
};

// The most elements that a kernel handles at once.
inline constexpr int64_t kLargestBlock = 64;

// What happens to each element of a flat channels-last array, in this order. ChannelTransform
// fills it. The arrays have a value for each of `period` + kLargestBlock positions, which repeat
// the channels, so that narrow tensors fill whole vectors too.
struct Transform {
  DataType source = DataType::kFloat32;
  DataType target = DataType::kFloat32;
  int64_t period = 0;

  const float* bias = nullptr;  // Optional.
  const float* scale = nullptr;
  float rounding_step = 0;  // Unless 0: round, multiply by this, and round again for the table.
  const float* negative_slope = nullptr;  // Optional.
  const float* offset = nullptr;          // Optional.
  Segments table;                         // Optional.

  // Only with an addend, which has the target's type.
  float low_before_addend = 0;
  float high_before_addend = 0;
  float addend_bias = 0;
  float addend_scale = 0;

  // For an int8 target these are whole steps, which fit once the zero point is added.
  float low = 0;
  float high = 0;
  int32_t zero_point = 0;
};

// The sums of a convolution, for some pixels and all output channels.
//
// Input and weights come in words of 4 bytes: one float, two int16, or four bytes. A pixel's window
// is `run_count` runs. A dense run is `run_words` words that all channels read; a depthwise run has
// one word for each channel.
//
// The weights are blocks of `tile_vectors` vectors of channels, the last one maybe of fewer:
//   the start of each sum
//   with byte words: the zero term of each channel
//   for each word of the window: the weights, and with byte words a vector that marks real bytes
struct Accumulation {
  const uint8_t* input = nullptr;
  const int32_t* pixel_offsets = nullptr;  // In bytes. Readable up to a multiple of tile_rows.
  int64_t pixel_count = 0;
  const int32_t* run_offsets = nullptr;  // In bytes.
  int64_t run_count = 0;
  int64_t run_words = 0;
  const uint8_t* weights = nullptr;
  int64_t channels = 0;
  // [pixel][channel], int32 or float. Has room for a multiple of tile_rows, and one more vector.
  uint8_t* sums = nullptr;
};

// Tiles of 2x2 outputs of a 3x3 convolution, which read 4x4 inputs. In Winograd's form each tile is
// 16 points, which lie in 16 arrays of [tile][channel]. A vector's channels are whole.
struct WinogradTiles {
  uint8_t* image = nullptr;  // int16 inputs, or int32 sums.
  int64_t row_bytes = 0;
  int64_t pixel_bytes = 0;
  const int32_t* tile_offsets = nullptr;  // Of each tile's corner in the image, in bytes.
  int64_t tile_count = 0;
  uint8_t* points = nullptr;
  int64_t point_stride = 0;  // In bytes, from one of the 16 arrays to the next.
};

inline constexpr int kWinogradSide = 4;
inline constexpr int kWinogradPoints = kWinogradSide * kWinogradSide;

inline constexpr int64_t kWordBytes = 4;
inline constexpr int64_t kByteValues = 256;

struct Kernels {
  const char* name;  // As RKNN_ISA spells it.
  int64_t lanes;     // Words in a vector.
  int64_t tile_rows;
  int64_t tile_vectors;
  // Dense int8 words hold four inputs plus 128, to meet four int8 weights. Otherwise two int16.
  bool has_byte_words;

  // Starts at channel 0. The source is int8, uint8, int32, float16 or float32, and the target int8,
  // float16 or float32. `addend` may be null.
  void (*transform)(const Transform& how, const void* source, const void* addend, void* target,
                    int64_t count);
  // target[i] = table[source[i]]
  void (*look_up)(const uint8_t* table, const uint8_t* source, uint8_t* target, int64_t count);

  // Turns int8 input into the words that dense_int8 reads.
  void (*stage_dense_int8)(const int8_t* source, uint8_t* words, int64_t count);
  // For depthwise_int8: word i holds first[i] and second[i], the inputs of two neighbouring taps.
  void (*stage_pairs)(const int8_t* first, const int8_t* second, uint8_t* words, int64_t count);

  void (*dense_int8)(const Accumulation&);
  void (*depthwise_int8)(const Accumulation&);
  void (*dense_float)(const Accumulation&);
  void (*depthwise_float)(const Accumulation&);

  // From the image to the points, and from the points' sums, which are 4 times too large, back.
  void (*to_winograd)(const WinogradTiles&);
  void (*from_winograd)(const WinogradTiles&);
};

// Each is built for its instruction set: take them from dispatch.h, which asks the CPU first.
extern const Kernels kScalarKernels;
extern const Kernels kAvx2Kernels;
extern const Kernels kAvx512VnniKernels;

}  // namespace outcrop::kernels
