#pragma once

#include "base/status.h"
#include "model/graph.h"
#include "model/rknn/file.h"

namespace outcrop::rknn {

// A tensor that a node writes, or the caller.
Result<Tensor> lift_activation(const FileTensor& source);

// A tensor with data, other than convolution weights, out of the NPU's layout.
Result<Tensor> lift_constant(const FileTensor& source);

}  // namespace outcrop::rknn
