#include "emulator/operators/channel_function.h"

namespace outcrop::emulator {

Status plan_by_channel(const Operation& operation, const ChannelFunction& function) {
  const Shape& shape = operation.input(0).shape;
  RETURN_IF_ERROR(operation.expect_shape(shape));
  Planner& planner = operation.planner();
  Value input = operation.operand(0);
  if (function.scale.size() > 1 && !is_image(shape)) {
    input = planner.reshaped(
        input, {shape[kBatchAxis], shape[kChannelAxis], product(shape, kRowAxis, shape.size()), 1});
  }
  const Value result = planner.transform(planner.in_layout(input, Layout::kChannelsLast), function,
                                         operation.output().encoding);
  operation.define(planner.reshaped(result, shape));
  return Status::ok();
}

}  // namespace outcrop::emulator
