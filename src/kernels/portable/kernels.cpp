#include "kernels/generic/table.h"
#include "kernels/portable/isa.h"

namespace outcrop::kernels {
namespace {

// 16-byte vectors, which SSE2 and NEON both have.
struct Scalar : PortableIsa<Scalar, 4> {};

}  // namespace

const Kernels kScalarKernels = make_kernels<Scalar>("scalar");

}  // namespace outcrop::kernels
