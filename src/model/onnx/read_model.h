// Reading an ONNX file, so that it looks like a converted model.
#pragma once

#include <set>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "model/model_file.h"

namespace outcrop::onnx {

// ONNX has no magic number. This goes by the first field, so a truncated model is still one.
bool is_model(Bytes bytes);

// `input_shapes`, NCHW if 4-D, stand in for those of the file. It is empty, or has one for each
// input. The bytes may be anything.
Result<ModelFile> read_model(FileBytes contents, const std::vector<Shape>& input_shapes = {});

// The operators that the reader knows.
std::set<std::string_view> known_operators();

}  // namespace outcrop::onnx
