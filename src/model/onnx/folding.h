// Constant folding, for the arithmetic that exporters do on shapes, and for quantised weights.
#pragma once

#include "model/onnx/site.h"

namespace outcrop::onnx {

// Whether the operator is one that is folded, and all that it reads is constant.
bool may_fold(const Site& site);

// After may_fold(), makes a constant of `result`, which has its shape and type. Whatever is not
// folded is left to the emulator, which also reports what is wrong with it.
void fold(const Site& site, Tensor& result);

}  // namespace outcrop::onnx
