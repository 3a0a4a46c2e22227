// How much a GGUF file may ask for, far beyond any model. docs/limits.md has them all.
#pragma once

#include <cstdint>

namespace outcrop::text::limits {

constexpr uint64_t kMostKeys = 1U << 16;
constexpr uint64_t kMostTensors = 1U << 16;  // In each file.
constexpr uint64_t kLongestList = 1U << 21;  // Of tokens, merges and the like.
constexpr uint32_t kMostDimensions = 4;
// Of a tensor's rows, and likewise its columns. Below it the bytes of a row fit 32 bits.
constexpr uint64_t kLargestSide = 1U << 28;

}  // namespace outcrop::text::limits
