// If and Loop, whose graphs become the bodies of one node.
#pragma once

#include "model/onnx/graph_builder.h"

namespace outcrop::onnx {

// The node's operands are the condition, and then the inputs of each branch in turn.
Status add_if(const NodeMessage& message, GraphBuilder& builder);

// The node's operands are the body's inputs: the count, the condition, the variables, and what it
// reads from outside.
Status add_loop(const NodeMessage& message, GraphBuilder& builder);

}  // namespace outcrop::onnx
