#pragma once

#include "base/status.h"
#include "model/model_file.h"
#include "model/npu_program.h"

namespace outcrop::rknn {

// read_model_file() for a .rknn file.
Result<ModelFile> read_model(FileBytes contents, const ModelFile* donor, size_t shape_set = 0);

// What an NPU needs of a .rknn file beyond its graph. The result borrows the file's bytes.
Result<NpuProgram> read_npu_program(const ModelFile& model);

}  // namespace outcrop::rknn
