#include "npu_sim/pipeline.h"

#include <cmath>
#include <utility>

#include "npu_sim/arithmetic.h"
#include "npu_sim/convolution.h"
#include "npu_sim/ports.h"

namespace outcrop::npu_sim {
namespace {

Cube as_pixel(Words words, const Cube& like) {
  return {{}, like.channels, like.is_float, std::move(words)};
}

Status missing_operand() {
  return Status::invalid_model("a stage takes an operand from a source that is switched off");
}

Status combine_by(const Operation& operation, RegisterField field, const Cube& operand,
                  Cube& cube) {
  if (!combine(static_cast<Arithmetic>(operation.registers[field]), operand, cube)) {
    return operation.unknown({field, "this arithmetic operation"});
  }
  return Status::ok();
}

// ---- The two stages with operands for each channel

StageOperands operands_in_registers(const Operation& operation, const StageFields& stage,
                                    const Cube& cube) {
  const RegisterValues& registers = operation.registers;
  const auto constant = [&](RegisterField field, Precision precision) {
    return field.exists() ? Words(cube.channels, decode_register(registers[field], precision))
                          : Words();
  };
  const Precision narrow = narrow_precision(operation, cube);
  return {
      constant(stage.addend, wide_precision(cube)), constant(stage.zero_term, narrow),
      registers.is_set(stage.skips_multiplication) ? Words() : constant(stage.multiplier, narrow),
      Shifter(registers[stage.shifts.positive]), Shifter(registers[stage.shifts.negative])};
}

// Whatever is fetched is used, and replaces the constant.
Result<StageOperands> newer_operands(const Operation& operation, const StageFields& stage,
                                     const Cube& cube) {
  StageOperands operands;
  if (operation.registers.is_set(stage.is_skipped)) {
    return operands;
  }
  if (stage.constant_operands.exists()) {
    RETURN_IF_ERROR(fetch_constant_operands(operation, stage, cube, operands));
  } else {
    operands = operands_in_registers(operation, stage, cube);
  }
  RETURN_IF_ERROR(fetch_channel_operands(operation, stage, cube, operands));
  return operands;
}

// Switches say whether each operand is used, and whether it is the fetched one.
Result<StageOperands> older_operands(const Operation& operation, const StageFields& stage,
                                     const Cube& cube) {
  const RegisterValues& registers = operation.registers;
  StageOperands fetched;
  RETURN_IF_ERROR(fetch_channel_operands(operation, stage, cube, fetched));
  StageOperands operands = operands_in_registers(operation, stage, cube);
  const auto choose = [&](Words StageOperands::*operand, bool is_skipped, RegisterField fetches) {
    if (is_skipped || registers.is_set(fetches)) {
      operands.*operand = is_skipped ? Words() : fetched.*operand;
      return is_skipped || !(operands.*operand).empty() ? Status::ok() : missing_operand();
    }
    return Status::ok();
  };
  const auto skips = [&](RegisterField field) {
    return registers.is_set(stage.is_skipped) || registers.is_set(field);
  };
  RETURN_IF_ERROR(choose(&StageOperands::zero_terms, registers.is_set(stage.skips_zero_term),
                         stage.fetches_zero_term));
  RETURN_IF_ERROR(
      choose(&StageOperands::addends, skips(stage.skips_addition), stage.fetches_addend));
  RETURN_IF_ERROR(choose(&StageOperands::multipliers, skips(stage.skips_multiplication),
                         stage.fetches_multiplier));
  if (!operands.multipliers.empty()) {
    RETURN_IF_ERROR(operation.refuse({{stage.fetches_shift, "shifts for each channel"}}));
  }
  return operands;
}

void add_zero_terms(const Words& terms, Stream& stream) {
  const bool has_terms = std::any_of(terms.begin(), terms.end(), [](Word z) { return z != 0; });
  if (!has_terms || stream.cube.is_float || stream.input_sums.words.empty()) {
    return;
  }
  Cube& sums = stream.input_sums;
  const int64_t step = sums.channels == 1 ? 0 : 1;
  sums.fit_channels(step == 0 ? 1 : stream.cube.channels);
  stream.cube.apply_by_place<Word>([&](Word x, int64_t pixel, int64_t channel) {
    return saturate(x + int64_t{terms[channel]} * sums.pixel(pixel)[channel * step]);
  });
}

Status run_stage(const Operation& operation, const StageFields& stage, bool multiplies_first,
                 Stream& stream) {
  Cube& cube = stream.cube;
  const bool is_newer = operation.npu.has_newer_pipeline;
  ASSIGN_OR_RETURN(StageOperands operands, is_newer ? newer_operands(operation, stage, cube)
                                                    : older_operands(operation, stage, cube));
  add_zero_terms(operands.zero_terms, stream);
  Scaling scaling = {operation.registers.is_set(stage.multiplies_only_negatives),
                     operands.positive_shift,
                     operands.negative_shift,
                     {}};
  if (!operands.addends.empty()) {
    // An addend that follows the product goes through the operation alone, to get its sign.
    const bool is_late = multiplies_first && !operands.multipliers.empty();
    Cube late = Cube::filled({}, cube.channels, cube.is_float);
    const auto code = static_cast<Arithmetic>(operation.registers[stage.operation]);
    const Arithmetic arithmetic =
        is_newer || (is_late && code != Arithmetic::kSubtract) ? Arithmetic::kAdd : code;
    if (!combine(arithmetic, as_pixel(std::move(operands.addends), cube), is_late ? late : cube)) {
      return operation.unknown({stage.operation, "this arithmetic operation"});
    }
    scaling.addends = is_late ? std::move(late.words) : Words();
  }
  if (!operands.multipliers.empty()) {
    multiply(as_pixel(std::move(operands.multipliers), cube), scaling, cube);
  }
  if (!operation.registers.is_set(stage.is_skipped)) {
    limit(operation, stage.limits, cube);
  }
  return Status::ok();
}

// ---- The element-wise stage

void convert_operand(const Operation& operation, const Cube& cube, Cube& operand) {
  const ElementwiseFields& fields = operation.npu.fields.elementwise;
  if (!operand.is_float && !operation.registers.is_set(fields.skips_converter)) {
    operand.apply<Word>(operation.converter(fields.converter));
  }
  if (cube.is_float) {
    operand.make_float();
  }
}

// The registers hold `period` values, which repeat over the channels.
Cube constant_operand(const Operation& operation, const Cube& cube, int period,
                      Precision precision) {
  const uint16_t first = operation.npu.fields.elementwise.first_constant.address;
  Words words(cube.channels);
  for (int64_t channel = 0; channel < cube.channels; ++channel) {
    const auto address = static_cast<uint16_t>(first + channel % period * sizeof(uint32_t));
    words[channel] = decode_register(operation.registers.at(address), precision);
  }
  return as_pixel(std::move(words), cube);
}

Scaling elementwise_scaling(const Operation& operation) {
  const ElementwiseFields& fields = operation.npu.fields.elementwise;
  return {operation.registers.is_set(fields.multiplies_only_negatives),
          Shifter(operation.registers[fields.shifts.positive]),
          Shifter(operation.registers[fields.shifts.negative]),
          {}};
}

Status run_older_elementwise(const Operation& operation, Cube& cube) {
  constexpr int kConstants = 8;
  const ElementwiseFields& fields = operation.npu.fields.elementwise;
  const RegisterValues& registers = operation.registers;
  const bool uses_port = registers.is_set(fields.uses_port);
  const bool uses_table = !registers.is_set(operation.npu.fields.table.is_skipped);
  if (registers.is_set(fields.skips_operation) || (uses_table && !uses_port)) {
    return Status::ok();
  }
  RETURN_IF_ERROR(operation.refuse({{fields.compares, "comparisons"}}));
  ASSIGN_OR_RETURN(Cube operand,
                   uses_port ? read_elementwise_operand(operation, cube)
                             : constant_operand(operation, cube, kConstants, wide_precision(cube)));
  convert_operand(operation, cube, operand);
  if (!registers.is_set(fields.multiplies)) {
    return combine_by(operation, fields.operation, operand, cube);
  }
  multiply(operand, elementwise_scaling(operation), cube);
  return Status::ok();
}

Status run_newer_elementwise(const Operation& operation, Cube& cube) {
  const ElementwiseFields& fields = operation.npu.fields.elementwise;
  const RegisterValues& registers = operation.registers;
  const bool combines = !registers.is_set(fields.skips_operation);
  const bool divides = !registers.is_set(fields.skips_division);
  const bool multiplies = !registers.is_set(fields.skips_multiplication);
  const bool multiplies_by_port = multiplies && registers.is_set(fields.uses_port);
  Cube operand;
  if (!registers.is_set(fields.is_port_off)) {
    ASSIGN_OR_RETURN(operand, read_elementwise_operand(operation, cube));
    convert_operand(operation, cube, operand);
  } else if (combines || divides || multiplies_by_port) {
    return missing_operand();
  }
  if (combines) {
    RETURN_IF_ERROR(combine_by(operation, fields.operation, operand, cube));
  }
  if (divides) {
    divide(operand, cube);
  }
  if (multiplies && !multiplies_by_port) {
    operand = constant_operand(operation, cube, 1, narrow_precision(operation, cube));
  }
  if (multiplies) {
    multiply(operand, elementwise_scaling(operation), cube);
  }
  return Status::ok();
}

Status run_elementwise(const Operation& operation, Cube& cube) {
  const NpuFields& fields = operation.npu.fields;
  if (operation.registers.is_set(fields.elementwise.is_skipped)) {
    return Status::ok();
  }
  RETURN_IF_ERROR(operation.npu.has_newer_pipeline ? run_newer_elementwise(operation, cube)
                                                   : run_older_elementwise(operation, cube));
  if (!operation.registers.is_set(fields.table.is_skipped)) {
    RETURN_IF_ERROR(look_up(operation, cube));
  }
  limit(operation, fields.elementwise.limits, cube);
  return Status::ok();
}

void convert_output(const Operation& operation, Cube& cube) {
  const OutputFields& fields = operation.npu.fields.output;
  if (cube.is_float) {
    return;
  }
  cube.apply<Word>(operation.converter(fields.converter));
  if (is_float(operation.data_precision(fields.precision))) {
    const auto exponent = static_cast<int>(-operation.registers[fields.negated_exponent]);
    cube.make_float();
    cube.apply<float>([factor = std::ldexp(1.0F, exponent)](float x) { return x * factor; });
  }
}

}  // namespace

Result<Cube> run_pipeline(const Operation& operation, bool is_fed) {
  const NpuFields& fields = operation.npu.fields;
  const RegisterValues& registers = operation.registers;
  const Pair size = operation.counts(fields.output.size_less_one);
  const int64_t channels = registers.count(fields.output.channels_less_one);
  const int64_t lanes = operation.lanes(operation.data_precision(fields.output.precision));
  const int64_t group = registers.count(fields.output.group_surfaces_less_one) * lanes;
  const bool is_upsampled = !is_fed && registers.is_set(fields.source.upsamples);
  RETURN_IF_ERROR(operation.admit(size, round_up(channels, lanes)));
  Stream stream = {{}, group, {}};
  if (is_fed) {
    ASSIGN_OR_RETURN(stream, convolve(operation));
  } else {
    ASSIGN_OR_RETURN(stream.cube, read_source(operation));
  }
  Cube& cube = stream.cube;
  if (!is_upsampled && cube.size == size) {
    cube.fit_channels(channels);
  }
  if (is_float(operation.precision(fields.pipeline_precision))) {
    cube.make_float();
  }
  RETURN_IF_ERROR(run_stage(operation, fields.first_stage, false, stream));
  RETURN_IF_ERROR(
      run_stage(operation, fields.second_stage, !operation.npu.has_newer_pipeline, stream));
  RETURN_IF_ERROR(run_elementwise(operation, cube));
  convert_output(operation, cube);
  if (!is_upsampled) {
    if (!(cube.size == size)) {
      RETURN_IF_ERROR(operation.admit(cube.size, round_up(cube.channels, stream.group)));
    }
    ASSIGN_OR_RETURN(cube, restream(std::move(cube), stream.group, size, group));
    cube.fit_channels(channels);
  }
  return std::move(cube);
}

}  // namespace outcrop::npu_sim
