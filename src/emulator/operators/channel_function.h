#pragma once

#include "emulator/operation.h"

namespace outcrop::emulator {

// Defines the node's result as `function` of its stored first operand, whose channels are axis 1.
Status plan_by_channel(const Operation& operation, const ChannelFunction& function);

}  // namespace outcrop::emulator
