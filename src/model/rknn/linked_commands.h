// From container 6 on, a file has its commands as one stream, with tables of the words to patch.
#pragma once

#include <vector>

#include "base/status.h"
#include "model/npu_program.h"
#include "model/rknn/file.h"

namespace outcrop::rknn {

// Adds words, tasks, sites and pixel readers to `program`. The result is by the file's node.
// `contents` are the file's bytes.
Result<std::vector<NodeTasks>> read_linked_commands(const File& file, Bytes contents, int cores,
                                                    NpuProgram& program);

}  // namespace outcrop::rknn
