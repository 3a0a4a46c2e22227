#pragma once

#include <cstdint>

#include "base/aligned_buffer.h"

namespace outcrop {

// For memory that is about to be filled. A fault for each of its pages would take longer than the
// filling, so the kernel is asked for all at once, and for huge ones.
void prepare_pages(uint8_t* data, int64_t size);

// Uninitialised, with its pages prepared.
AlignedBuffer buffer_to_fill(int64_t size);

}  // namespace outcrop
