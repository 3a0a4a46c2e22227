#include <immintrin.h>

#include "text/kernels/generic.h"

namespace outcrop::text {
namespace {

struct Avx2 {
  using Floats = float __attribute__((vector_size(32)));

  static void narrow(Floats values, uint16_t* halves) {
    const __m128i narrowed = _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT);
    std::memcpy(halves, &narrowed, sizeof(narrowed));
  }
};

}  // namespace

const Kernels kAvx2Kernels = GenericKernels<Avx2>::table();

}  // namespace outcrop::text
