// How a tensor lies in the NPU's memory.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/arithmetic.h"
#include "base/shape.h"

namespace outcrop {

// The axes of NC1HWC2, the blocked layout of images. Channel c is at (c / C2, c % C2).
enum BlockedAxis : size_t {
  kSamplesAxis,
  kBlocksAxis,
  kBlockRowsAxis,
  kBlockColumnsAxis,
  kBlockChannelsAxis,
  kBlockedRank,
};

// The pixels that one block has room for.
constexpr int64_t padded_surface(int64_t pixels) { return pixels == 1 ? 1 : round_up(pixels, 4); }

struct NativeForm {
  Shape shape;                    // As the file gives it: not checked.
  bool is_channels_last = false;  // For an image that is not blocked.
  int64_t size = 0;               // In bytes, with padding.
};

}  // namespace outcrop
