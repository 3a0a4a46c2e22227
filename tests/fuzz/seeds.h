// The valid files that the fuzzers start from.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace outcrop::fuzz {

// One of the compiled seeds is the cache's entry for this model, under this token.
inline constexpr char kCachedModel[] = "onnx/layers";
inline constexpr char kCacheToken[] = "seed";

using Seeds = std::map<std::string, std::vector<uint8_t>>;

// Every operator, and what surrounds them: branches, loops, free axes and quantisation.
Seeds onnx_seeds();

// For the emulator: the graphs of `onnx_files` as .rknn files, and the vendor's own operators.
Seeds graph_seeds(const Seeds& onnx_files);

// For the simulator too: each NPU design and each container, with whole tasks.
Seeds npu_seeds();

}  // namespace outcrop::fuzz
