// What all kernels share.
#pragma once

#include <CL/cl.h>

#include <cstdint>
#include <string>

namespace outcrop::gpu {

// Kernels work on float4, which is a Mali's natural load.
inline constexpr int64_t kLanes = 4;

// The planner has bounded every size.
inline cl_int to_int(int64_t value) { return static_cast<cl_int>(value); }

// The start of every program: loads and stores for a buffer and its Format.
std::string common_source();

}  // namespace outcrop::gpu
