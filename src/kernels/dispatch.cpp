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

// The extensions speed up only products, which generic/table.h leaves out of librknnmrt.
#if defined(OUTCROP_WITHOUT_PRODUCTS)
constexpr bool kHasProducts = false;
#else
constexpr bool kHasProducts = true;
#endif

// `add` is built for its own instruction set, so it runs only where that is usable.
[[maybe_unused]] Kernels extend(Kernels kernels, const char* name, void (*add)(Kernels&),
                                bool is_usable) {
  kernels.name = name;
  if (kHasProducts && is_usable) {
    add(kernels);
  }
  return kernels;
}

// From the narrowest to the widest.
std::vector<Candidate> candidates() {
  const Candidate scalar = {&kScalarKernels, true};
#if defined(__x86_64__)
  __builtin_cpu_init();
  // Every CPU with AVX2 and FMA has F16C too.
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool has_avx512 =
      has_avx2 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  const bool has_vnni = has_avx512 && __builtin_cpu_supports("avx512vnni");
  static const Kernels vnni = extend(kAvx512Kernels, "avx512vnni", add_vnni, has_vnni);
  return {scalar, {&kAvx2Kernels, has_avx2}, {&kAvx512Kernels, has_avx512}, {&vnni, has_vnni}};
#elif defined(__aarch64__)
  const bool has_dot = (::getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
  static const Kernels dot = extend(kNeonKernels, "neondot", add_dot_product, has_dot);
  return {scalar, {&kNeonKernels, true}, {&dot, has_dot}};
#elif defined(__arm__)
  constexpr auto kNeeded = HWCAP_ARM_NEON | HWCAP_ARM_VFPv4;
  return {scalar, {&kNeonKernels, (::getauxval(AT_HWCAP) & kNeeded) == kNeeded}};
#else
  return {scalar};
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
  ASSIGN_OR_RETURN(const Kernels* kernels, select_kernels(limit));
  if (kernels == &kScalarKernels) {
    return &kScalarMatmul;
  }
#if defined(__x86_64__)
  return kernels->has_byte_words ? &kAvx512VnniMatmul : &kAvx2Matmul;
#elif defined(__aarch64__)
  return kernels->has_byte_words ? &kNeonDotMatmul : &kNeonMatmul;
#elif defined(__arm__)
  return &kNeonMatmul;
#else
  return &kScalarMatmul;
#endif
}

}  // namespace outcrop::kernels
