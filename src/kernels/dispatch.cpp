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
#if defined(__x86_64__)
  if (kernels.value() != &kScalarKernels) {
    return kernels.value() == &kAvx2Kernels ? &kAvx2Matmul : &kAvx512VnniMatmul;
  }
#elif defined(__aarch64__)
  if (limit.empty()) {
    return (::getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0 ? &kNeonDotMatmul : &kNeonMatmul;
  }
#elif defined(__arm__)
  if (limit.empty() && (::getauxval(AT_HWCAP) & HWCAP_ARM_NEON) != 0) {
    return &kNeonMatmul;
  }
#endif
  return &kScalarMatmul;
}

}  // namespace outcrop::kernels
