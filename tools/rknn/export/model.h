// A .rknn model as an ONNX file.
#pragma once

#include <string>

#include "model/model_file.h"

namespace outcrop::tool {

// The file's bytes. An error names every operator that stands in the way.
Result<std::string> export_model(const ModelFile& file);

}  // namespace outcrop::tool
