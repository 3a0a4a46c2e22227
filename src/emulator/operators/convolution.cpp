#include "emulator/convolution/direct.h"
#include "emulator/convolution/reference.h"
#include "emulator/convolution/upsampling.h"
#include "emulator/convolution/winograd.h"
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

// `Method` is DirectConvolution or WinogradConvolution.
template <typename Method>
Result<Value> emit_convolution(const Operation& operation, ConvolutionLayer layer,
                               const std::optional<Value>& addend) {
  Planner& planner = operation.planner();
  const Encoding encoding = operation.output().encoding;
  const Value input = operation.operand(0, Layout::kChannelsLast);
  const Value result = planner.temporary(
      {layer.batch, layer.output.channels, layer.output.rows, layer.output.columns}, encoding,
      Layout::kChannelsLast);
  ASSIGN_OR_RETURN(
      Method method,
      Method::create(std::move(layer), encoding,
                     addend ? std::optional(addend->encoding) : std::nullopt, planner.cpu()));
  planner.reserve_scratch(method.scratch_size());
  planner.emit({input, addend.value_or(input), result},
               [method = std::move(method), input, addend, result](const Frame& frame) {
                 method.run(frame.at(input.buffer), addend ? frame.at(addend->buffer) : nullptr,
                            frame.at(result.buffer), frame);
               });
  return result;
}

// Each input pixel's results, which lie side by side, go to a patch of the output.
Result<Value> emit_upsampling(const Operation& operation, const ConvolutionLayer& layer) {
  ASSIGN_OR_RETURN(const Value patches,
                   emit_convolution<DirectConvolution>(operation, as_pointwise(layer), {}));
  Planner& planner = operation.planner();
  const Value result =
      planner.temporary(operation.output().shape, patches.encoding, Layout::kChannelsLast);
  const int64_t patch_rows = layer.window.rows.stride;
  const int64_t patch_line = layer.window.columns.stride * layer.output.channels;
  const int64_t row = layer.output.columns * layer.output.channels;
  const Shape shape = {layer.batch * layer.input.rows, layer.input.columns, patch_rows, patch_line};
  planner.copy(shape, patches, {0, strides_of(shape, Layout::kRowMajor)}, result,
               {0, {patch_rows * row, patch_line, row, 1}});
  return result;
}

Result<Value> emit_tuned(const Operation& operation, ConvolutionLayer layer,
                         const std::optional<Value>& addend) {
  if (!addend && has_separate_patches(layer)) {
    return emit_upsampling(operation, layer);
  }
  if (WinogradConvolution::suits(layer, *operation.planner().cpu().kernels)) {
    return emit_convolution<WinogradConvolution>(operation, std::move(layer), addend);
  }
  return emit_convolution<DirectConvolution>(operation, std::move(layer), addend);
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
    ASSIGN_OR_RETURN(const Value result, emit_tuned(operation, std::move(layer), addend));
    operation.define(result);
    return Status::ok();
  }
  return plan_reference(operation, std::move(layer), addend);
}

}  // namespace

OperatorTable convolution_operators() { return {{kConvolutionOp, 1, plan_convolution}}; }

}  // namespace outcrop::emulator
