// Pooling with a window, over signals and images.
#include "gpu/kernels/pool.h"
#include "gpu/operators.h"

namespace outcrop::gpu {
namespace {

Result<std::vector<Slide>> read_slides(const Operation& operation) {
  const Attributes& attributes = operation.attributes();
  const Shape& input = operation.input(0).shape;
  const Shape& output = operation.output().shape;
  ASSIGN_OR_RETURN(std::vector<Slide> slides,
                   slide_window(attributes, attributes.integers("kernel_shape"), input));
  if (slides.size() > 2) {
    return Status::unsupported("only signals and images are implemented");
  }
  RETURN_IF_ERROR(end_at_output(attributes, operation.node().is_for_npu, input, output, slides));
  if (output != slid_shape(input[kBatchAxis], input[kChannelAxis], slides)) {
    return operation.shape_mismatch();
  }
  return slides;
}

Status plan_pool(const Operation& operation, Pooling pooling) {
  ASSIGN_OR_RETURN(const std::vector<Slide> slides, read_slides(operation));
  const AxisOrder order = channels_last(operation.output().shape);
  const Value input = operation.planner().dense(operation.operand(0), order);
  const Value result = operation.room_for_result(order);
  emit_pool(operation.planner(), pooling, slides, input, result);
  return operation.define(result);
}

Status plan_max_pool(const Operation& operation) { return plan_pool(operation, Pooling::kMaximum); }

Status plan_average_pool(const Operation& operation) {
  const bool counts_padding = operation.attributes().flag("count_include_pad");
  return plan_pool(operation, counts_padding ? Pooling::kMeanWithPadding : Pooling::kMean);
}

}  // namespace

OperatorTable pooling_operators() {
  return {
      {"AveragePool", plan_average_pool, 1, 1,
       "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides"},
      {"MaxPool", plan_max_pool, 1, 1,
       "auto_pad ceil_mode dilations kernel_shape pads storage_order strides"},
  };
}

}  // namespace outcrop::gpu
