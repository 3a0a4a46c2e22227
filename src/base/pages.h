#pragma once

#include <cstdint>

#include "base/aligned_buffer.h"

namespace outcrop {

// An uninitialised buffer that is about to be filled. A fault for each of its pages would take
// longer than the filling, so the kernel is asked for all at once, and for huge ones.
AlignedBuffer buffer_to_fill(int64_t size);

}  // namespace outcrop
