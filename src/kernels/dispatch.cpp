#include "kernels/dispatch.h"

#include <sys/auxv.h>

#include <string>

#include "base/text.h"

namespace outcrop::kernels {
namespace {

struct Candidate {
  const Kernels* kernels;
  bool is_usable;
};

#if defined(__aarch64__)
// Its own code runs only where the CPU has the dot product.
Kernels make_neon_dot_kernels(bool is_usable) {
  Kernels kernels = kNeonKernels;
  kernels.name = "neondot";
  if (is_usable) {
    add_dot_product(kernels);
  }
  return kernels;
}
#endif

std::vector<Candidate> candidates() {
#if defined(__x86_64__)
  __builtin_cpu_init();
  // Every CPU with AVX2 and FMA has F16C too.
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool has_vnni = __builtin_cpu_supports("avx512vnni") &&
                        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  return {{&kScalarKernels, true},
          {&kAvx2Kernels, has_avx2},
          {&kAvx512VnniKernels, has_avx2 && has_vnni}};
#elif defined(__aarch64__)
  const bool has_dot_product = (::getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
  static const Kernels neon_dot = make_neon_dot_kernels(has_dot_product);
  return {{&kScalarKernels, true}, {&kNeonKernels, true}, {&neon_dot, has_dot_product}};
#elif defined(__arm__)
  constexpr auto kNeeded = HWCAP_ARM_NEON | HWCAP_ARM_VFPv4;
  return {{&kScalarKernels, true}, {&kNeonKernels, (::getauxval(AT_HWCAP) & kNeeded) == kNeeded}};
#else
  return {{&kScalarKernels, true}};
#endif
}

}  // namespace

std::vector<const Kernels*> kernels_for_this_cpu() {
  std::vector<const Kernels*> usable;
  for (const Candidate& candidate : candidates()) {
    if (candidate.is_usable) {
      usable.push_back(candidate.kernels);
    }
  }
  return usable;
}

Result<const Kernels*> select_kernels(std::string_view limit) {
  const Kernels* widest = nullptr;
  std::string names;
  for (const Candidate& candidate : candidates()) {
    widest = candidate.is_usable ? candidate.kernels : widest;
    if (equals_ignoring_case(limit, candidate.kernels->name)) {
      return widest;
    }
    names += fmt::format("{}{}", names.empty() ? "" : ", ", candidate.kernels->name);
  }
  if (!limit.empty()) {
    return Status::invalid_argument("RKNN_ISA is '{}'; unset it, or set it to one of: {}", limit,
                                    names);
  }
  return widest;
}

Result<const MatmulKernels*> select_matmul_kernels(std::string_view limit) {
  const Result<const Kernels*> kernels = select_kernels(limit);
  RETURN_IF_ERROR(kernels.status());
  if (kernels.value() == &kScalarKernels) {
    return &kScalarMatmul;
  }
#if defined(__x86_64__)
  return kernels.value() == &kAvx2Kernels ? &kAvx2Matmul : &kAvx512VnniMatmul;
#elif defined(__aarch64__)
  return kernels.value() == &kNeonKernels ? &kNeonMatmul : &kNeonDotMatmul;
#elif defined(__arm__)
  return &kNeonMatmul;
#else
  return &kScalarMatmul;
#endif
}

}  // namespace outcrop::kernels
