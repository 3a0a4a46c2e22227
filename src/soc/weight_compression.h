#pragma once

#include <cstdint>
#include <vector>

#include "base/bytes.h"
#include "base/status.h"

namespace outcrop {

inline constexpr int64_t kWeightStreams = 16;
inline constexpr int64_t kWeightStreamHeaderSize = 16;

struct CompressedStream {
  Bytes header;
  Bytes bits;
};

// The `count` int8 weights, still tiled, that a compressed tensor's streams stand for.
Result<std::vector<int8_t>> decompress_weights(const std::vector<CompressedStream>& streams,
                                               int64_t count);

}  // namespace outcrop
