// Data for a model's inputs, from files or made up.
#pragma once

#include <string>
#include <vector>

#include "base/status.h"
#include "rknn/array.h"
#include "rknn_api.h"

namespace outcrop::tool {

struct Input {
  Array array;
  rknn_tensor_format format = RKNN_TENSOR_NHWC;
};

enum class ChannelOrder { kRgb, kBgr };

Shape shape_of(const rknn_tensor_attr& attr);

// One file for each input: a .npy array of its shape, or a picture, which is stretched to fit.
Result<std::vector<Input>> read_inputs(const std::vector<rknn_tensor_attr>& attrs,
                                       const std::vector<std::string>& paths, ChannelOrder order);

// Noise, of the type that a program would pass.
std::vector<Input> make_up_inputs(const std::vector<rknn_tensor_attr>& attrs);

}  // namespace outcrop::tool
