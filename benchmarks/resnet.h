#pragma once

#include <string>

namespace outcrop::tool {

// ResNet-50 as an ONNX file, in float32, with its normalisations folded and random weights.
std::string generate_resnet50();

}  // namespace outcrop::tool
