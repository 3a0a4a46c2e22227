// What the operators share that work on each element alone.
#pragma once

#include <Eigen/Core>

#include <functional>
#include <optional>

#include "emulator/operation.h"

namespace outcrop::emulator {

using Reals = Eigen::Map<Eigen::ArrayXf>;

// Replaces the real values in `x`. With one operand, `y` means nothing.
using ElementwiseFunction = std::function<void(Reals& x, const Reals& y)>;

// Defines the node's result as function(x, y), within the node's bounds. The operands have the
// result's shape and one layout. They become float32 a chunk at a time.
void plan_elementwise(const Operation& operation, const Value& x, const std::optional<Value>& y,
                      ElementwiseFunction function);

}  // namespace outcrop::emulator
