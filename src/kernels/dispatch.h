// The one place that chooses kernels by CPU.
#pragma once

#include <string_view>
#include <vector>

#include "base/status.h"
#include "kernels/kernels.h"
#include "kernels/matmul.h"

namespace outcrop::kernels {

// From the narrowest to the widest.
std::vector<const Kernels*> kernels_for_this_cpu();

// The widest that this CPU has, up to the one that `limit` names. An empty limit is none.
Result<const Kernels*> select_kernels(std::string_view limit);

// The same for the matmul API.
Result<const MatmulKernels*> select_matmul_kernels(std::string_view limit);

}  // namespace outcrop::kernels
