#include "soc/npu_design.h"

#include "soc/npu_hardware.h"

namespace outcrop {

std::optional<NpuRegisters> find_npu_registers(std::string_view design) {
  const NpuHardware* hardware = find_npu_hardware(design);
  if (hardware == nullptr) {
    return std::nullopt;
  }
  const NpuFields& fields = hardware->fields;
  NpuRegisters npu;
  npu.bias_group = hardware->operand_group;
  npu.bias_flag_bit = fields.first_stage.channel_operands.low;
  npu.depthwise_run = hardware->depthwise_run;
  npu.has_operand_blocks = fields.first_stage.constant_operands.exists();
  npu.has_first_operand = !hardware->has_newer_pipeline;
  npu.second_stage_adds_first = hardware->has_newer_pipeline;
  npu.has_packed_row_mode = fields.convolution.has_whole_kernel_rows.exists();
  npu.has_chains = hardware->has_known_chains;
  npu.accumulator_shift = fields.convolution.accumulator_shift;
  npu.first_shifts = fields.first_stage.shifts;
  npu.clip_maximum = fields.second_stage.limits.high;
  npu.output_zero_point = fields.output.converter.offset;
  npu.output_scale = fields.output.converter.scale;
  npu.output_shift = fields.output.converter.shift;
  npu.output_exponent = fields.output.negated_exponent;
  npu.table_end = fields.table.end;
  npu.slope_below_table = fields.table.slope_below;
  npu.slope_above_table = fields.table.slope_above;
  return npu;
}

}  // namespace outcrop
