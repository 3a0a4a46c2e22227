#pragma once

#include "base/status.h"
#include "model/npu_program.h"
#include "model/rknn/file.h"

namespace outcrop::rknn {

// `model` was lifted from the same bytes as `file`, whose chains have not been split.
Result<NpuProgram> assemble_program(const File& file, const ModelFile& model);

}  // namespace outcrop::rknn
