// Writing numpy's .npy files.
#pragma once

#include <string>

#include "base/bytes.h"
#include "base/data_type.h"
#include "base/shape.h"
#include "base/status.h"

namespace outcrop {

// `elements` are row-major.
Status save_npy(const std::string& path, DataType type, const Shape& shape, Bytes elements);

}  // namespace outcrop
