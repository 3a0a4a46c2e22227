// The loops around the products: what the CPU does even where there is an NPU.
#pragma once

#include <cstddef>
#include <cstdint>

namespace outcrop::text {

// No two arrays of a call overlap, unless it says so.
struct Kernels {
  // RMS normalisation. `output` may be `values`.
  void (*normalise)(const float* values, const float* gains, size_t count, float epsilon,
                    float* output);
  // output = silu(gates) * values.
  void (*gate)(const float* gates, const float* values, size_t count, float* output);
  // Of `scores` times `scale`, in place.
  void (*softmax)(float* scores, size_t count, float scale);
  // Adds `count` rows of `width` values to `sums`, each times its weight.
  void (*add_weighted_rows)(const float* weights, const float* rows, size_t count, size_t width,
                            float* sums);

  // NaN if any value is.
  float (*largest_magnitude)(const float* values, size_t count);
  // A Hadamard transform, in place. It spreads an outlier over up to 64 values, so that one int8
  // scale serves a whole row. The dot product of two mixed rows is that of the originals times the
  // result, which depends only on `count`.
  float (*mix)(float* values, size_t count);
  // Both round `values` times `factor`, which must fit the type. `count` is a multiple of 8.
  void (*to_int8)(const float* values, size_t count, float factor, int8_t* levels);
  void (*to_half)(const float* values, size_t count, float factor, uint16_t* halves);

  // sums += values * scale, and the second times each value's own scale too.
  void (*add_scaled)(const float* values, size_t count, float scale, float* sums);
  void (*add_dequantised)(const int32_t* values, const float* scales, size_t count, float scale,
                          float* sums);
};

// The CPU's best, or with RKNN_ISA=scalar those for any CPU.
const Kernels& kernels();

extern const Kernels kAvx2Kernels;

}  // namespace outcrop::text
