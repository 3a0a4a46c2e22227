#include "model/rknn/lift_layer.h"

#include <algorithm>
#include <cmath>

#include "model/rknn/channel_terms.h"
#include "model/rknn/lift_tensor.h"
#include "model/rknn/pipeline.h"
#include "model/rknn/weights.h"

namespace outcrop::rknn {
namespace {

enum Operand : size_t { kInput, kWeights, kBias };

constexpr uint32_t kDepthwiseModeBit = 1;
constexpr uint32_t kPackedRowMode = 6;

Status check_types(const LayerSource& source) {
  const DataType type = source.input.type();
  if (type != source.output.type() || (type != DataType::kInt8 && type != DataType::kFloat16)) {
    return Status::unsupported("it turns {} into {}; only int8 and float16 layers are known",
                               name_of(type), name_of(source.output.type()));
  }
  return Status::ok();
}

// The real value of 1 at the end of the pipeline.
Result<double> read_unit(const LayerSource& source, const Pipeline& pipeline) {
  if (!is_float(source.output.type())) {
    return pipeline.output_gain * source.output.encoding.scale;
  }
  ASSIGN_OR_RETURN(const double gain, follow_up_gain(source.node));
  return pipeline.output_gain * gain;
}

// Later tasks may write only what changes, but the first one is complete.
Result<Task> find_convolution_task(const LayerSource& source) {
  for (const Task& task : source.node.tasks) {
    if (task.starts(npu_block::kConvolution) &&
        TaskRegisters(task).has(source.npu.output_zero_point)) {
      return task;
    }
  }
  return Status::unsupported("it has no convolution task");
}

// The compact container has no options for convolutions.
Result<Window> read_window(const LayerSource& source, TaskRegisters& registers, const Shape& kernel,
                           bool is_transposed) {
  if (source.node.attributes.has("strides")) {
    return window_from_attributes(source.node.attributes, kernel);
  }
  if (is_transposed) {
    return Status::unsupported("a transposed convolution has no attributes");
  }
  return Window{
      {kernel[0], registers.get(npu_register::kRowStride),
       registers.get(npu_register::kRowDilationLessOne) + 1, registers.get(npu_register::kTopPad)},
      {kernel[1], registers.get(npu_register::kColumnStride),
       registers.get(npu_register::kColumnDilationLessOne) + 1,
       registers.get(npu_register::kLeftPad)}};
}

Result<WeightForm> read_weight_form(const LayerSource& source, const FileTensor& weights,
                                    uint32_t mode, bool is_transposed) {
  const int64_t input_channels = source.input.shape[kChannelAxis];
  WeightForm form;
  form.is_float = is_float(source.input.type());
  form.is_depthwise = (mode & kDepthwiseModeBit) != 0;
  form.has_packed_rows = source.npu.has_packed_row_mode && mode == kPackedRowMode;
  form.zero_term_run = form.is_depthwise ? source.npu.depthwise_run : 0;
  form.outputs = source.output.shape[kChannelAxis];
  form.inputs = form.is_depthwise ? 1 : input_channels;
  const int64_t read_channels =
      form.is_depthwise ? form.outputs : weights.shape[is_transposed ? 0 : 1];
  if (read_channels != input_channels) {
    return Status::unsupported("the weights {} on {} channels make a grouped convolution",
                               to_string(weights.shape), input_channels);
  }
  return form;
}

// The stored slopes of a fused PRelu, one for each channel.
Result<std::vector<double>> read_slopes(const LayerSource& source, size_t channels) {
  for (const int32_t index : source.node.inputs) {
    const FileTensor& operand = source.file.tensors[index];
    const auto count = static_cast<size_t>(element_count(operand.shape));
    if (operand.kind == file::TensorKind::Constant && (count == 1 || count == channels)) {
      ASSIGN_OR_RETURN(const Tensor slopes, lift_constant(operand));
      const std::vector<double> values = slopes.stored_values();
      return count == 1 ? std::vector<double>(channels, values[0]) : values;
    }
  }
  return Status::invalid_model("its PRelu has no slopes for {} channels", channels);
}

// Folds the gains and both stages into the function's scales, slopes and offsets.
Status fold_channels(const LayerSource& source, Pipeline pipeline, Bend bend,
                     const std::vector<double>& gains, double unit, ChannelFunction& function) {
  std::vector<double> slopes;
  if (bend == Bend::kPRelu) {
    ASSIGN_OR_RETURN(slopes, read_slopes(source, gains.size()));
    pipeline.first.operand.reset();
  }
  const bool is_leaky = bend == Bend::kLeakyRelu || bend == Bend::kPRelu;
  Activation& activation = function.activation;
  for (size_t channel = 0; channel < gains.size(); ++channel) {
    if (bend == Bend::kPRelu) {
      pipeline.second.operand = slopes[channel];
    }
    ASSIGN_OR_RETURN(const StageFactors factors, fold_stages(pipeline, is_leaky));
    const bool is_bent = factors.negative != factors.positive;
    if (is_bent && factors.positive <= 0) {
      return Status::unsupported("its pipeline bends after a factor of {}", factors.positive);
    }
    function.scale.push_back(gains[channel] * factors.positive * unit);
    activation.negative_slopes.push_back(
        is_bent ? static_cast<float>(factors.negative / factors.positive) : 1);
    activation.offsets.push_back(static_cast<float>(factors.offset * unit));
  }
  const auto drop_if_all = [](std::vector<float>& values, float neutral) {
    if (std::all_of(values.begin(), values.end(), [&](float value) { return value == neutral; })) {
      values = {};
    }
  };
  drop_if_all(activation.negative_slopes, 1);
  drop_if_all(activation.offsets, 0);
  return Status::ok();
}

// The function of the pipeline, from the gains to the table. Its bias is left to the caller.
Result<ChannelFunction> lift_function(const LayerSource& source, const Task& task,
                                      const Pipeline& pipeline, Bend bend,
                                      const std::vector<double>& gains, double unit) {
  ChannelFunction function;
  const bool has_table = bend == Bend::kTable;
  RETURN_IF_ERROR(fold_channels(source, pipeline, bend, gains, has_table ? 1 : unit, function));
  if (has_table) {
    ASSIGN_OR_RETURN(function.activation.table, source.tables.function(source.npu, task, unit));
    if (!is_float(source.input.type()) && function.activation.negative_slopes.empty()) {
      // Each stage ends in a shift, which rounds. This is what the second makes of the first's 1.
      const Stage& last = pipeline.second;
      function.activation.rounding_step =
          std::ldexp(std::abs(last.operand.value_or(1)), -last.positive_shift);
    }
  }
  return function;
}

Bounds read_bounds(const LayerSource& source, TaskRegisters& registers, Limit limit, double unit) {
  Bounds bounds;
  if (limit != Limit::kNone) {
    bounds.low = 0;
  }
  if (limit == Limit::kClip) {
    const int32_t bits = registers.get_signed(source.npu.clip_maximum);
    const double maximum = is_float(source.input.type()) ? double{bit_cast<float>(bits)} : bits;
    bounds.high = static_cast<float>(maximum * unit);
  }
  return bounds;
}

Status check_geometry(const LayerSource& source, const Convolution& convolution) {
  const Shape& input = source.input.shape;
  const Shape& output = source.output.shape;
  if (!convolution.is_transposed) {
    return check_window(convolution.window, input, output);
  }
  // It is the inverse of a convolution from the output to the input. Output padding is less than
  // the stride or the dilation.
  RETURN_IF_ERROR(check_window(convolution.window, output, input));
  const auto reaches = [&](const WindowAxis& window, ImageAxis axis) {
    return output[axis] < window.span(input[axis]) + std::max(window.stride, window.dilation);
  };
  if (!reaches(convolution.window.rows, kRowAxis) ||
      !reaches(convolution.window.columns, kColumnAxis)) {
    return Status::invalid_model("its window cannot turn {} into {}", to_string(input),
                                 to_string(output));
  }
  return Status::ok();
}

}  // namespace

Status lift_convolution(const LayerSource& source, const FusedSteps& steps, Node& node) {
  RETURN_IF_ERROR(check_types(source));
  const auto operand = [&](size_t number) -> const FileTensor& {
    const std::vector<int32_t>& inputs = source.node.inputs;
    return source.file.tensors[number < inputs.size() ? inputs[number] : 0];
  };
  const FileTensor& weights = operand(kWeights);
  if (!is_image(weights.shape) || element_count(weights.shape) == 0) {
    return Status::invalid_model("its weights have the shape {}", to_string(weights.shape));
  }
  if (weights.data.empty()) {
    return Status::invalid_model(
        "it has no weights; a file built with remove_weight needs RKNN_FLAG_SHARE_WEIGHT_MEM, and "
        "a context that has them");
  }
  ASSIGN_OR_RETURN(const Task task, find_convolution_task(source));
  TaskRegisters registers(task);

  Convolution convolution;
  convolution.is_transposed = steps.is_transposed;
  const Shape kernel = {weights.shape[kRowAxis], weights.shape[kColumnAxis]};
  ASSIGN_OR_RETURN(convolution.window, read_window(source, registers, kernel, steps.is_transposed));
  const uint32_t mode = registers.get(npu_register::kConvolutionMode);
  RETURN_IF_ERROR(registers.status());
  RETURN_IF_ERROR(check_geometry(source, convolution));
  ASSIGN_OR_RETURN(const WeightForm form,
                   read_weight_form(source, weights, mode, steps.is_transposed));
  convolution.is_depthwise = form.is_depthwise;

  ASSIGN_OR_RETURN(const Pipeline pipeline,
                   read_pipeline(source.file, source.npu, task, form.is_float));
  ASSIGN_OR_RETURN(ChannelTerms terms, read_channel_terms(operand(kBias), pipeline,
                                                          source.npu.bias_group, form.outputs));
  // (sum / 2^shift + bias) * gain, with the shift moved into the other two.
  const int shift =
      form.is_float ? 0 : static_cast<int>(registers.get(source.npu.accumulator_shift));
  for (int64_t channel = 0; channel < form.outputs; ++channel) {
    terms.biases[channel] = std::ldexp(terms.biases[channel], shift);
    terms.gains[channel] = std::ldexp(terms.gains[channel], -shift);
  }
  ASSIGN_OR_RETURN(const double unit, read_unit(source, pipeline));
  ASSIGN_OR_RETURN(node.function,
                   lift_function(source, task, pipeline, steps.bend, terms.gains, unit));
  node.function.bias = std::move(terms.biases);
  Activation& activation = node.function.activation;
  activation.bounds_before_addend = read_bounds(source, registers, steps.limit_before_add, unit);
  activation.bounds = read_bounds(source, registers, steps.limit, unit);

  RETURN_IF_ERROR(spend_on_unpacking(weights, source.allowance));
  convolution.open_weights = [weights, form, zero_terms = std::move(terms.zero_terms)] {
    return open_weights(weights, form, zero_terms);
  };
  node.convolution = std::move(convolution);
  return registers.status();
}

Result<ChannelFunction> lift_table_function(const LayerSource& source) {
  RETURN_IF_ERROR(check_types(source));
  const std::vector<Task>& tasks = source.node.tasks;
  const auto task = std::find_if_not(tasks.begin(), tasks.end(), uploads_table);
  if (task == tasks.end()) {
    return Status::unsupported("its tasks only upload tables");
  }
  ASSIGN_OR_RETURN(const Pipeline pipeline,
                   read_pipeline(source.file, source.npu, *task, is_float(source.input.type())));
  ASSIGN_OR_RETURN(const double unit, read_unit(source, pipeline));
  ASSIGN_OR_RETURN(ChannelFunction function,
                   lift_function(source, *task, pipeline, Bend::kTable, {1.0}, unit));
  function.bias = {0.0};
  return function;
}

}  // namespace outcrop::rknn
