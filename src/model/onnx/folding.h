// Constant folding, for the arithmetic that exporters do on shapes, and for quantised weights.
#pragma once

#include "model/onnx/site.h"

namespace outcrop::onnx {

// Makes a constant of `result`, which has its shape and type, if the site allows that. Whatever is
// not folded is left to the emulator, which also reports what is wrong with it.
void fold(const Site& site, Tensor& result);

}  // namespace outcrop::onnx
