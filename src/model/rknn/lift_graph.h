#pragma once

#include "base/status.h"
#include "model/graph.h"
#include "model/rknn/file.h"

namespace outcrop::rknn {

// The plain graph of a file. It borrows the file's bytes, but not `file` itself.
Result<Graph> lift_graph(const File& file, GraphOrigin& origin);

}  // namespace outcrop::rknn
