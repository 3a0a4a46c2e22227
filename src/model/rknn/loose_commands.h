// In containers 1 to 4, each node lists its tasks, and the runtime has to link them.
#pragma once

#include <vector>

#include "base/status.h"
#include "model/npu_program.h"
#include "model/rknn/file.h"

namespace outcrop::rknn {

// Adds words, tasks, sites and pixel readers to `program`, whose tensors have been placed. Each
// core gets a copy of the whole stream. The result is by the file's node.
Result<std::vector<NodeTasks>> link_loose_commands(const File& file, int cores,
                                                   NpuProgram& program);

}  // namespace outcrop::rknn
