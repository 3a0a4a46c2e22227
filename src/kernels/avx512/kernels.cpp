// AVX-512 without VNNI: Skylake servers.
#include "kernels/avx512/isa.h"
#include "kernels/generic/table.h"

namespace outcrop::kernels {
namespace {

struct Avx512 : Avx512Isa<Avx512> {};

}  // namespace

const Kernels kAvx512Kernels = make_kernels<Avx512>("avx512");

}  // namespace outcrop::kernels
