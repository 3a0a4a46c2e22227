#pragma once

#include <vector>

#include "kernels/kernels.h"

namespace outcrop::test {

// This CPU's kernels, and plain C++ in the shape of AVX-512 VNNI's. That checks the packing and the
// tiles of that instruction set on every machine.
std::vector<const kernels::Kernels*> kernels_under_test();

}  // namespace outcrop::test
