// NEON with the dot product: Cortex-A55 and A76.
#include "kernels/generic/table.h"
#include "kernels/neon/isa.h"

namespace outcrop::kernels {
namespace {

struct NeonDot : NeonIsa<NeonDot> {
  static constexpr bool kHasByteWords = true;
  static constexpr int64_t kFewestInt8Weights = 0;

  static int8x16_t bytes(Ints words) { return reinterpret_cast<int8x16_t>(words); }

  static Ints multiply_add_bytes(Ints sums, Ints inputs, Ints weights) {
    return ints(vdotq_laneq_s32(raw(sums), bytes(weights), bytes(inputs), 0));
  }
  static Ints add_up_words(Ints sums, Ints words) {
    return ints(vdotq_s32(raw(sums), bytes(words), vdupq_n_s8(1)));
  }
};

}  // namespace

void add_dot_product(Kernels& kernels) { set_int8_kernels<NeonDot>(kernels); }

}  // namespace outcrop::kernels
