#include "text/kernels/kernels.h"

#include <cstdlib>
#include <string_view>

#include "text/base/half.h"
#include "text/kernels/generic.h"

namespace outcrop::text {
namespace {

// SSE2 and NEON have vectors of this size.
struct Portable {
  using Floats = float __attribute__((vector_size(16)));

  static void narrow(Floats values, uint16_t* halves) {
    for (size_t lane = 0; lane < sizeof(values) / sizeof(float); ++lane) {
#if defined(__aarch64__)
      const auto half = static_cast<__fp16>(values[lane]);
      halves[lane] = load<uint16_t>(&half);
#else
      halves[lane] = float_to_half(values[lane]);
#endif
    }
  }
};

constexpr Kernels kPortableKernels = GenericKernels<Portable>::table();

const Kernels& select_kernels() {
#if defined(__x86_64__)
  const char* wanted = std::getenv("RKNN_ISA");
  const bool is_held_back = wanted != nullptr && std::string_view(wanted) == "scalar";
  // Every CPU with these two has F16C, which Clang 14 cannot ask for.
  if (!is_held_back && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return kAvx2Kernels;
  }
#endif
  return kPortableKernels;
}

}  // namespace

const Kernels& kernels() {
  static const Kernels& selected = select_kernels();
  return selected;
}

}  // namespace outcrop::text
