// NEON without the dot product: Cortex-A7, A53 and A72.
#include "kernels/neon/matmul.h"

namespace outcrop::kernels {
namespace {

struct NeonMatmul : NeonMatmulBase<NeonMatmul> {
  static Ints add_int8(Ints sums, Ints b, Ints a) {
    const int32x4_t low = vpaddlq_s16(vmull_s8(vget_low_s8(bytes(b)), vget_low_s8(bytes(a))));
    const int32x4_t high = vpaddlq_s16(vmull_s8(vget_high_s8(bytes(b)), vget_high_s8(bytes(a))));
#if defined(__aarch64__)
    return sums + reinterpret_cast<Ints>(vpaddq_s32(low, high));
#else
    const auto fold = [](int32x4_t pairs) {
      return vpadd_s32(vget_low_s32(pairs), vget_high_s32(pairs));
    };
    return sums + reinterpret_cast<Ints>(vcombine_s32(fold(low), fold(high)));
#endif
  }

  // Each product fits a byte.
  static Ints add_int4(Ints sums, Ints b, Ints a) {
    return reinterpret_cast<Ints>(
        vpadalq_s8(reinterpret_cast<int16x8_t>(sums), vmulq_s8(bytes(b), bytes(a))));
  }
  static Ints total_int4(Ints sums) {
    return reinterpret_cast<Ints>(vpaddlq_s16(reinterpret_cast<int16x8_t>(sums)));
  }
};

}  // namespace

const MatmulKernels kNeonMatmul = make_matmul_kernels<NeonMatmul>();

}  // namespace outcrop::kernels
