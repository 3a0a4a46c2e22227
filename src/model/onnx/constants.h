// ONNX's element types, and its tensors as constants of a graph.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/model_file.h"
#include "model/onnx/messages.h"

namespace outcrop::onnx {

// The API has no float64, so that becomes float32.
Result<DataType> element_type(int64_t onnx_type);

// Ok if the shape is safe to compute with.
Status check_shape(const Shape& shape);

// The result shares the bytes of `file` where it can.
Result<Tensor> read_constant(const TensorMessage& message, const FileBytes& file = {});

Tensor make_constant(DataType type, Shape shape, const std::vector<double>& values);

}  // namespace outcrop::onnx
