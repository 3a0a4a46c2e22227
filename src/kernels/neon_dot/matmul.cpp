// NEON with the dot product: Cortex-A55 and A76.
#include "kernels/neon/matmul.h"

namespace outcrop::kernels {
namespace {

struct NeonDotMatmul : NeonMatmulBase<NeonDotMatmul> {
  static Ints add_int8(Ints sums, Ints b, Ints a) {
    return reinterpret_cast<Ints>(vdotq_s32(reinterpret_cast<int32x4_t>(sums), bytes(b), bytes(a)));
  }
  static Ints add_int4(Ints sums, Ints b, Ints a) { return add_int8(sums, b, a); }
  static Ints total_int4(Ints sums) { return sums; }
};

}  // namespace

const MatmulKernels kNeonDotMatmul = make_matmul_kernels<NeonDotMatmul>();

}  // namespace outcrop::kernels
