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

// If an operand of `shape` varies only along the axis that `like` has innermost in memory: its
// size.
std::optional<int64_t> period_of(const Shape& shape, const Value& like);

// An operand that is broadcast to `like`, or only its one short period.
Result<Value> repeating_operand(const Operation& operation, size_t number, const Value& like);

// function(x, y), within the node's bounds. `y` is like `x`, or is such a period. They become
// float32 a chunk at a time.
Value emit_elementwise(const Operation& operation, const Value& x, const std::optional<Value>& y,
                       ElementwiseFunction function, Encoding encoding);

// Defines the node's result as that.
void plan_elementwise(const Operation& operation, const Value& x, const std::optional<Value>& y,
                      ElementwiseFunction function);

}  // namespace outcrop::emulator
