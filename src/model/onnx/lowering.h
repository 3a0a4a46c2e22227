// Each operator has had several forms over the opsets, and some are only shorthand for others. The
// graph knows one form.
#pragma once

#include <string_view>
#include <vector>

#include "model/onnx/graph_builder.h"

namespace outcrop::onnx {

// Adds the nodes and constants that stand for one node of the file.
Status lower(NodeMessage node, GraphBuilder& builder);

// The operators that have a lowering of their own.
std::vector<std::string_view> lowered_operators();

}  // namespace outcrop::onnx
