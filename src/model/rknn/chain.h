// ConvPipline (the spelling is the vendor's): a chain of convolutions of one image size in one
// node. It has no attributes, and the tensors between its links are not in the graph.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "model/rknn/file.h"

namespace outcrop::rknn {

inline constexpr std::string_view kChainOp = "ConvPipline";

// Replaces each chain that it understands with ordinary convolution nodes, and adds the tensors
// between them. Any other chain stays, with the reason as its problem.
void split_chains(File& file);

}  // namespace outcrop::rknn
