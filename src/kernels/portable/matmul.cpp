// Matmul in plain C++. It also says what the other instruction sets' operations mean.
#include "kernels/generic/matmul.h"

#include "kernels/portable/isa.h"

namespace outcrop::kernels {
namespace {

// Its shape is that of the scalar convolutions, which supply widen() and multiply_add().
struct PortableMatmul : PortableIsa<PortableMatmul, 4> {
  static constexpr int32_t kByteBias = -INT8_MIN;
  // The sums of one step are kGroupColumns by kPanelVectors vectors. They should fill the
  // registers.
  static constexpr int kGroupColumns = 4;
  static constexpr int kPanelVectors = 2;
  // Four as bytes, or two as int16. With a bias of 128, add_int8() takes B unsigned.
  static constexpr int kInt8PerWord = 4;
  static constexpr int kInt8Bias = 128;

  static Ints int8_words(const uint8_t* source) { return load<Ints>(source); }

  // Each lane gains the products of the elements in its two words.
  static Ints add_int8(Ints sums, Ints b, Ints a) { return multiply_add_bytes(sums, b, a); }

  // The same for bytes of 0 to 15 in B, and of -8 to 7 in A. A lane may hold its sum in any form
  // until total_int4().
  static Ints add_int4(Ints sums, Ints b, Ints a) { return multiply_add_bytes(sums, b, a); }
  static Ints total_int4(Ints sums) { return sums; }
};

}  // namespace

const MatmulKernels kScalarMatmul = make_matmul_kernels<PortableMatmul>();

}  // namespace outcrop::kernels
