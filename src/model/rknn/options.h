#pragma once

#include "model/attributes.h"
#include "rknn_generated.h"

namespace outcrop::rknn {

// Adds the fields of a node's `options` union. `table` may be null.
void read_options(file::Options tag, const void* table, Attributes& attributes);

}  // namespace outcrop::rknn
