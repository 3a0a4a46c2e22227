// Dynamic shapes as the vendor's API spells them: NHWC where a tensor is 4-D.
#pragma once

#include "core/model.h"
#include "rknn_api.h"

namespace outcrop {

// For rknn_set_input_shapes. An error names the shapes that the model takes.
Result<InputShapes> read_shape_choice(const Model& model, const rknn_tensor_attr* attrs,
                                      uint32_t count);

// For RKNN_QUERY_INPUT_DYNAMIC_RANGE. Free axes give one shape, in which they are 0.
void describe_range(const Model& model, uint32_t index, rknn_input_range& range);

}  // namespace outcrop
