#pragma once

#include "base/status.h"
#include "model/rknn/container.h"
#include "model/rknn/file.h"

namespace outcrop::rknn {

// Verifies the container's FlatBuffer, and reads the model and one of its graphs from it.
// Constants without data take that of their namesakes in `donor`, unless it is null.
Result<File> read_tables(const Container& container, const File* donor, size_t shape_set);

}  // namespace outcrop::rknn
