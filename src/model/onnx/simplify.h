// Passes over the whole graph, once it is built.
#pragma once

#include "model/graph.h"

namespace outcrop::onnx {

// Removes the nodes that no output depends on, and frees the constants that no node reads.
void remove_unused(Graph& graph);

// A QuantizeLinear whose result is only dequantised again becomes what a converted model has in its
// place: one int8 tensor with a scale, which its neighbours write and read directly.
void fold_quantization(Graph& graph);

// Inputs that are dequantised at once, and outputs that were just quantised, become quantised
// tensors as those of a .rknn file are.
void quantize_ports(Graph& graph);

}  // namespace outcrop::onnx
