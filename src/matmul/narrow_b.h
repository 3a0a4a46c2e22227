#pragma once

#include "matmul/product.h"

namespace outcrop::matmul {

// For a B whose elements are narrower than A's: `count` of them, exactly, in A's type.
void widen_b(const Types& types, const uint8_t* source, int64_t count, uint8_t* target);

}  // namespace outcrop::matmul
