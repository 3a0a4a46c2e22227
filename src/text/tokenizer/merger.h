#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

namespace outcrop::text {

// How early two neighbours are joined, the highest first; or nothing if they stay apart. The first
// `left_size` bytes of `pair` are the left one.
using MergePriority = std::function<std::optional<double>(std::string_view pair, size_t left_size)>;

// Cuts a text into characters, and joins neighbours for as long as any have a priority. Of equal
// pairs the leftmost goes first.
std::vector<std::string_view> merge_characters(std::string_view text,
                                               const MergePriority& priority);

}  // namespace outcrop::text
