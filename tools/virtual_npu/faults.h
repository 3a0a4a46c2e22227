// The faults that VIRTUAL_NPU_FAULT asks for.
#pragma once

namespace outcrop::virtual_npu {

enum class InjectedFault {
  kTimeout,    // Its occasions are jobs.
  kNoMemory,   // Allocations.
  kInterrupt,  // Requests.
  kGone,       // Requests. It never ends.
  kInvalid,    // Jobs of the rknpu driver.
};

// Counts one occasion. The count starts anew when the variable changes, so a program can set it
// just before the call that is to fail.
bool is_due(InjectedFault fault);

}  // namespace outcrop::virtual_npu
