// The last step of a kernel whose results have channels: everything that is fused into it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/activation.h"
#include "gpu/kernels/curves.h"
#include "gpu/planner.h"

namespace outcrop::gpu {

bool is_bounded(Bounds bounds);
// The bounds that do what both do in turn.
Bounds followed_by(Bounds first, Bounds second);

// activation(x * scales[c] + shifts[c]), with the curve behind the activation's table.
struct Finish {
  std::vector<double> scales;
  std::vector<double> shifts;
  Activation activation = {};
  Curve curve = {};
  std::optional<Value> addend = {};  // When the step is emitted, it lies as the result does.

  static Finish identity(int64_t channels);
  // Empty unless the function has one term of each kind for all channels, or one for each.
  static std::optional<Finish> of(const ChannelFunction& function, int64_t channels);

  void follow_with(size_t channel, double scale, double shift) {
    scales[channel] *= scale;
    shifts[channel] = shifts[channel] * scale + shift;
  }
};

// Defines FINISH_PARAMETERS, which end a kernel's list, and FINISH(x, channel, index, count), which
// stores up to four channels from `index` of the result on.
std::string finish_source();

// Adds the arguments for FINISH_PARAMETERS.
void add_finish(Planner& planner, const Finish& finish, const Value& result, Step& step);

// A kernel that does nothing else. Both values are dense in one order, in which the finish's
// channels repeat.
void emit_finish(Planner& planner, const Finish& finish, const Value& input, const Value& result);

}  // namespace outcrop::gpu
