#include "emulator/convolution/reference.h"
#include "emulator/convolution/tuned.h"
#include "emulator/operators.h"

namespace outcrop::emulator {
namespace {

constexpr size_t kAddend = 1;

Status plan_reference(const Operation& operation, ConvolutionLayer layer,
                      std::optional<Value> addend) {
  Planner& planner = operation.planner();
  Value stored = operation.operand(0, Layout::kChannelsLast);
  stored.encoding.scale = 1;  // The layer's function holds the scale.
  const Value steps = planner.in_encoding(stored, kRealValues);
  if (addend) {
    addend = planner.in_encoding(*addend, kRealValues);
  }
  const Value result = operation.real_result(Layout::kChannelsLast);
  planner.emit({steps, addend.value_or(steps), result},
               [layer = std::move(layer), steps, addend, result](const Frame& frame) {
                 convolve_plainly(layer, frame.at<float>(steps.buffer),
                                  addend ? frame.at<float>(addend->buffer) : nullptr,
                                  frame.at<float>(result.buffer));
               });
  operation.define(result);
  return Status::ok();
}

Status plan_tuned(const Operation& operation, ConvolutionLayer layer,
                  const std::optional<Value>& addend) {
  Planner& planner = operation.planner();
  const Tensor& output = operation.output();
  ASSIGN_OR_RETURN(TunedConvolution convolution,
                   TunedConvolution::create(std::move(layer), output.encoding,
                                            addend ? std::optional(addend->encoding) : std::nullopt,
                                            planner.cpu()));
  planner.reserve_scratch(convolution.scratch_size());
  const Value input = operation.operand(0, Layout::kChannelsLast);
  const Value result = planner.temporary(output.shape, output.encoding, Layout::kChannelsLast);
  planner.emit({input, addend.value_or(input), result},
               [convolution = std::move(convolution), input, addend, result](const Frame& frame) {
                 convolution.run(frame.at(input.buffer),
                                 addend ? frame.at(addend->buffer) : nullptr,
                                 frame.at(result.buffer), frame);
               });
  operation.define(result);
  return Status::ok();
}

Status plan_convolution(const Operation& operation) {
  const Tensor& output = operation.output();
  ASSIGN_OR_RETURN(ConvolutionLayer layer,
                   decode_layer(operation.node(), operation.input(0), output));
  std::optional<Value> addend;
  if (operation.has_input(kAddend)) {
    ASSIGN_OR_RETURN(addend, operation.broadcast_operand(kAddend, Layout::kChannelsLast));
  }
  if (operation.is_tuned() && can_pack(layer) && (!addend || addend->type() == output.type())) {
    return plan_tuned(operation, std::move(layer), addend);
  }
  return plan_reference(operation, std::move(layer), addend);
}

}  // namespace

OperatorTable convolution_operators() { return {{kConvolutionOp, 1, plan_convolution}}; }

}  // namespace outcrop::emulator
