// Data for a model's inputs, from files or made up.
#pragma once

#include <string>
#include <vector>

#include "base/status.h"
#include "rknn/array.h"
#include "rknn/picture.h"
#include "rknn_api.h"

namespace outcrop::tool {

struct Input {
  Array array;
  rknn_tensor_format format = RKNN_TENSOR_NHWC;
};

// All inputs of a model. A dynamic one has several such sets.
using ShapeSet = std::vector<rknn_tensor_attr>;

Shape shape_of(const rknn_tensor_attr& attr);

// Equal but for axes of size 1, by which the toolkit makes all tensors 4-D.
bool has_same_order(Shape left, Shape right);

// One file for each input: a .npy array of its shape, or a picture, which is stretched to fit.
Result<std::vector<Input>> read_inputs(const ShapeSet& attrs, const std::vector<std::string>& paths,
                                       PictureOptions options);

// Among the sets that all arrays fit, the one that stretches the pictures least.
Result<size_t> choose_shape_set(const std::vector<ShapeSet>& sets,
                                const std::vector<std::string>& paths);

// Gives each axis of size 0, which is a free one of an ONNX file, the size that its file has.
Result<ShapeSet> fill_free_axes(ShapeSet attrs, const std::vector<std::string>& paths);

// Noise if there are no paths.
Result<std::vector<Input>> read_or_make_up_inputs(const ShapeSet& attrs,
                                                  const std::vector<std::string>& paths);

}  // namespace outcrop::tool
