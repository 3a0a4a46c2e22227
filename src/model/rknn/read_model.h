#pragma once

#include "base/status.h"
#include "model/model_file.h"

namespace outcrop::rknn {

// read_model_file() for a .rknn file.
Result<ModelFile> read_model(FileBytes contents, const ModelFile* donor);

}  // namespace outcrop::rknn
