// Networks with random weights, as .rknn files that only the emulator runs.
#pragma once

#include <cstdint>
#include <vector>

#include "base/data_type.h"

namespace outcrop::tool {

// `type` is int8 or float16. Both take a picture of 224x224.
std::vector<uint8_t> generate_resnet50(DataType type);
std::vector<uint8_t> generate_mobilenetv2(DataType type);

// Equal residual blocks of three int8 layers each, on a picture of any size.
std::vector<uint8_t> generate_chain(int64_t rows, int64_t columns, int blocks);

}  // namespace outcrop::tool
