#include "kernels/generic/table.h"
#include "kernels/portable/isa.h"

namespace outcrop::kernels {

// 16-byte vectors, which SSE2 and NEON both have, in a tile that 16 registers hold.
const Kernels kScalarKernels = make_kernels<PortableIsa<4, 4, 2, false>>("scalar");

}  // namespace outcrop::kernels
