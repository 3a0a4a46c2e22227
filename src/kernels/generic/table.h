// All kernels of one instruction set.
#pragma once

#include "kernels/generic/curves.h"
#include "kernels/generic/dense.h"
#include "kernels/generic/depthwise.h"
#include "kernels/generic/fold.h"
#include "kernels/generic/stage.h"
#include "kernels/generic/transform.h"
#include "kernels/generic/winograd.h"
#include "kernels/kernels.h"

namespace outcrop::kernels {

// All that depends on which words the int8 weights meet.
template <typename Isa>
constexpr void set_int8_kernels(Kernels& kernels) {
  kernels.has_byte_words = Isa::kHasByteWords;
  kernels.byte_bias = Isa::kByteBias;
  kernels.fewest_int8_weights = Isa::kFewestInt8Weights;
  kernels.sum_windows = sum_windows<Isa>;
  kernels.dense_int8 = DenseSums<Isa, int8_t>::run;
}

template <typename Isa>
constexpr void set_product_kernels(Kernels& kernels) {
  set_int8_kernels<Isa>(kernels);
  kernels.dense_int16 = DenseSums<Isa, int16_t>::run;
  kernels.dense_float16 = DenseSums<Isa, Half>::run;
  kernels.dense_float32 = DenseSums<Isa, float>::run;
  kernels.dense_unfused = DenseSums<Isa, float, false>::run;
  kernels.depthwise = DepthwiseSums<Isa>::run;
  kernels.weights_to_winograd = Winograd<Isa>::from_weights;
  kernels.to_winograd = Winograd<Isa>::from_inputs;
  kernels.from_winograd = Winograd<Isa>::to_sums;
}

template <typename Isa>
constexpr Kernels make_kernels(const char* name) {
  Kernels kernels{};
  kernels.name = name;
  kernels.lanes = Isa::kLanes;
  kernels.transform = Transformer<Isa>::run;
  kernels.look_up = Isa::look_up;
  kernels.apply_curve = Curves<Isa>::apply;
  kernels.fold = fold<Isa>;
  kernels.stage = stage<Isa>;
  // librknnmrt has no operator that multiplies matrices or convolves.
#if !defined(OUTCROP_WITHOUT_PRODUCTS)
  set_product_kernels<Isa>(kernels);
#endif
  return kernels;
}

}  // namespace outcrop::kernels
