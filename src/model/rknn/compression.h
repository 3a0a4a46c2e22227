#pragma once

#include <cstdint>
#include <vector>

#include "base/status.h"
#include "model/rknn/file.h"

namespace outcrop::rknn {

// The `count` int8 weights, still tiled, that a compressed tensor's streams stand for.
Result<std::vector<int8_t>> decompress_weights(const std::vector<CompressedStream>& streams,
                                               int64_t count);

}  // namespace outcrop::rknn
