// The ONNX form of each of the graph's operators.
#pragma once

#include "rknn/export/exporter.h"

namespace outcrop::tool {

// Defines the node's results. The emulator must support the node, since that is what checks it.
Status export_node(Exporter& exporter, const Node& node);

}  // namespace outcrop::tool
