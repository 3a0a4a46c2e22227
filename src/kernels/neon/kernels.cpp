// NEON without the dot product: Cortex-A7, A53 and A72.
#include "kernels/generic/table.h"
#include "kernels/neon/isa.h"

namespace outcrop::kernels {
namespace {

struct Neon : NeonIsa<Neon> {};

}  // namespace

const Kernels kNeonKernels = make_kernels<Neon>("neon");

}  // namespace outcrop::kernels
