// The inner loops, as one table for each instruction set.
//
// Every table gives the same bits. Integer sums are exact, a product of two float16 values is exact
// in float32, sums are added in one order, and the compiler may not fuse other multiplications
// with additions. The exception is convolving float32 values that float16 does not hold: the
// scalar table rounds each product there, and the others do not.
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
  // Optional, in place of the table and of all that follows it: the int8 result for each whole
  // number from `low` to `high`.
  const uint8_t* steps = nullptr;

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

// Input comes in words of 4 bytes: one float, two int16, or four bytes.
inline constexpr int64_t kWordBytes = 4;
inline constexpr int64_t kByteValues = 256;
// Every tile's number of pixels divides this.
inline constexpr int64_t kTilePixels = 24;

// The sums of a convolution, for some pixels and some output channels.
//
// A pixel's window is `run_count` runs. A dense run is `run_words` words that all channels read. A
// depthwise run is `run_words` neighbouring pixels, of which each channel reads its own element.
struct Accumulation {
  const uint8_t* input = nullptr;
  // In bytes. They are read up to a multiple of kTilePixels.
  const int32_t* pixel_offsets = nullptr;
  int64_t pixel_count = 0;
  const int32_t* run_offsets = nullptr;  // In bytes.
  int64_t run_count = 0;
  int64_t run_words = 0;
  const uint8_t* panels = nullptr;  // See panels.h.
  int64_t panel_bytes = 0;
  int64_t channels = 0;
  // [pixel][channel], int32 or float. Has room for a multiple of kTilePixels, and one more vector.
  uint8_t* sums = nullptr;
  // With int8 weights: what each channel's zero term is multiplied by.
  const int32_t* window_sums = nullptr;
};

// With runs of more than one tap, a depthwise job's pixels lie in one row, `stride` pixels apart.
// Each input is then read once for all taps. Tiles are always whole, which takes some slack.
inline constexpr int64_t kSlidingPixels = 8;
inline constexpr int64_t kSlidingSlack = 2 * kSlidingPixels;
inline constexpr int kWideTaps = 5;
constexpr bool can_slide(int64_t taps, int64_t stride) {
  return (taps == 3 || taps == kWideTaps) && stride <= 2;
}

// How stored input becomes what the sums read.
enum class Staging { kCopy, kHalfToFloat, kInt8ToInt16, kInt8PlusBias };

// Winograd's F(4x4, 3x3). A tile of 4x4 outputs reads 6x6 inputs, and becomes 36 points.
inline constexpr int kWinogradTaps = 3;
inline constexpr int kWinogradOutputs = 4;
inline constexpr int kWinogradSide = kWinogradOutputs + kWinogradTaps - 1;
inline constexpr int kWinogradPoints = kWinogradSide * kWinogradSide;

// Tiles of an image, and their points, which lie in 36 arrays of [tile][channel]. The arrays, and
// the rows of sums, have room for one more vector.
struct WinogradTiles {
  uint8_t* image = nullptr;  // int16 inputs, or int32 sums.
  int64_t row_bytes = 0;
  int64_t pixel_bytes = 0;
  const int32_t* tile_offsets = nullptr;  // Of each tile's corner in the image, in bytes.
  int64_t tile_count = 0;
  uint8_t* points = nullptr;
  int64_t point_stride = 0;  // In bytes, from one of the 36 arrays to the next.
};

// result[i] combines first[i] of `terms` arrays, which lie `step_bytes` apart.
struct Fold {
  enum Kind { kLargestInt8, kLargestFloat, kSumOfFloats };
  Kind kind;
  const uint8_t* first;
  int64_t step_bytes;
  int64_t terms;
  uint8_t* result;
  int64_t count;
};

enum class Curve { kErf, kExp, kGelu, kSigmoid, kSwish };

struct Kernels {
  using Accumulate = void (*)(const Accumulation&);

  const char* name;  // As RKNN_ISA spells it.
  int64_t lanes;     // Words in a vector.
  // Whether int8 weights meet words of four bytes, each an input plus `byte_bias`. Otherwise they
  // meet two int16, as int16 weights always do.
  bool has_byte_words;
  int32_t byte_bias;
  // In a smaller layer, int16 weights are faster than int8 ones with their window sums.
  int64_t fewest_int8_weights;

  // The source is int8, uint8, int32, float16 or float32, and the target int8, float16 or float32.
  // `addend` may be null.
  void (*transform)(const Transform& how, int64_t first_channel, const void* source,
                    const void* addend, void* target, int64_t count);
  // target[i] = table[source[i]]
  void (*look_up)(const uint8_t* table, const uint8_t* source, uint8_t* target, int64_t count);
  void (*apply_curve)(Curve curve, float* values, int64_t count);
  void (*fold)(const Fold&);

  void (*stage)(Staging how, const uint8_t* source, uint8_t* target, int64_t count);
  // The sum of each pixel's inputs, and zeros up to a multiple of kTilePixels. The last `padding`
  // bytes of each run do not count.
  void (*sum_windows)(const Accumulation&, int64_t padding, int32_t* sums);
  // By the type of the weights.
  Accumulate dense_int8;
  Accumulate dense_int16;
  Accumulate dense_float16;
  Accumulate dense_float32;
  // Rounds each product, so that any float32 operands give the same bits everywhere.
  Accumulate dense_unfused;
  // The input is as it is stored, and the weights and sums are float32.
  void (*depthwise)(const Accumulation&, DataType input, int64_t stride);

  // One panel of a 3x3 layer's int8 weights, with `words` for each tap, to 36 panels of int16.
  void (*weights_to_winograd)(const uint8_t* panel, int64_t words, uint8_t* points,
                              int64_t point_stride);
  void (*to_winograd)(const WinogradTiles&);
  // Adds the starts of those panels of int8 weights.
  void (*from_winograd)(const WinogradTiles&, const uint8_t* panels, int64_t panel_bytes);
};

// Each is built for its instruction set: take them from dispatch.h, which asks the CPU first.
extern const Kernels kScalarKernels;
extern const Kernels kAvx2Kernels;
extern const Kernels kAvx512Kernels;
extern const Kernels kNeonKernels;
// These change the table of AVX-512 and of NEON, from which they differ in little.
void add_vnni(Kernels& kernels);
void add_dot_product(Kernels& kernels);

}  // namespace outcrop::kernels
