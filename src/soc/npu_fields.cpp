// The RK3588's map is written out, and each other one as its differences from an earlier one.
#include "soc/npu_fields.h"

namespace outcrop {
namespace {

constexpr RegisterField kAbsent = {};

constexpr RegisterField bit(uint16_t address, uint8_t number) { return {address, number, number}; }
constexpr RegisterField low_half(uint16_t address) { return {address, 15, 0}; }
constexpr RegisterField high_half(uint16_t address) { return {address, 31, 16}; }

// The switches and the four shifts share one register in every design.
void place_converter_control(uint16_t control, InputConverterFields& converter) {
  constexpr RegisterField kShifts[] = {{0, 9, 4}, {0, 15, 10}, {0, 21, 16}, {0, 27, 22}};
  converter.toggle = bit(control, 0);
  converter.reads_signed = bit(control, 3);
  for (int lane = 0; lane < kPixelLanes; ++lane) {
    converter.lanes[lane].adds_first = bit(control, 1);
    converter.lanes[lane].ties_go_up = bit(control, 2);
    converter.lanes[lane].shift = {control, kShifts[lane].high, kShifts[lane].low};
  }
}

using LaneFields = std::array<RegisterField, kPixelLanes>;

void place_lanes(const LaneFields& scales, const LaneFields& offsets,
                 InputConverterFields& converter) {
  for (int lane = 0; lane < kPixelLanes; ++lane) {
    converter.lanes[lane].scale = scales[lane];
    converter.lanes[lane].offset = offsets[lane];
  }
}

LimitFields clamps(uint16_t low, uint16_t high) { return {kAbsent, kAbsent, {low}, {high}}; }

// The element-wise control word of the RV1106 and later designs.
void place_wide_elementwise_control(uint16_t control, NpuFields& npu) {
  ElementwiseFields& elementwise = npu.elementwise;
  elementwise.is_skipped = bit(control, 0);
  elementwise.uses_port = bit(control, 4);
  elementwise.multiplies_only_negatives = bit(control, 5);
  elementwise.skips_multiplication = bit(control, 6);
  npu.table.is_skipped = bit(control, 7);
  elementwise.skips_converter = bit(control, 8);
  elementwise.skips_division = bit(control, 14);
  elementwise.operation = {control, 19, 16};
  elementwise.skips_operation = bit(control, 24);
  elementwise.converter.ties_go_up = bit(control, 30);
  elementwise.converter.adds_first = bit(control, 31);
  elementwise.multiplies = elementwise.compares = kAbsent;
}

// ---- RK3588

ConvolutionFields v2_convolution() {
  ConvolutionFields fields;
  fields.mode = {0x100C, 3, 0};
  fields.stored_precision = {0x100C, 6, 4};
  fields.precision = {0x100C, 9, 7};
  fields.pixel_format = {0x100C, 15, 12};
  fields.fetches_single_lines = bit(0x100C, 29);
  fields.stride = {{0x1014, 2, 0}, {0x1014, 5, 3}};
  fields.inserted_pixels = {{0x1014, 10, 8}, {0x1014, 13, 11}};
  fields.dilation_less_one = {{0x1014, 20, 16}, {0x1014, 25, 21}};
  fields.size = {{0x1020, 26, 16}, {0x1020, 10, 0}};
  fields.channels = low_half(0x1024);
  fields.real_channels_less_one = {0x1024, 29, 16};
  fields.output_width = {0x1028, 10, 0};
  fields.output_pixels = {0x102C, 21, 0};
  fields.kernel_bytes = {0x1034, 18, 0};
  fields.kernel_count = {0x1038, 13, 0};
  fields.kernel_size = {{0x1038, 28, 24}, {0x1038, 20, 16}};
  fields.data_banks = {0x1040, 3, 0};
  fields.weight_banks = {0x1040, 7, 4};
  place_converter_control(0x104C, fields.converter);
  place_lanes({high_half(0x1050), high_half(0x1054), high_half(0x1058), high_half(0x105C)},
              {low_half(0x1050), low_half(0x1054), low_half(0x1058), low_half(0x105C)},
              fields.converter);
  fields.converter.lane_mask = {0x1180};
  fields.skips_zeros = bit(0x1060, 0);
  fields.pad = {{0x1068, 7, 4}, {0x1068, 3, 0}};
  fields.input_address = {0x1070};
  fields.line_stride = {0x107C, 27, 0};
  fields.surface_stride = {0x1080, 27, 0};
  fields.is_compressed = {0x1100, 2, 0};
  fields.weight_address = {0x1110};
  fields.first_stream_size = {0x1140};
  fields.pad_value = {0x1184};
  fields.accumulator_shift = {0x301C, 4, 0};
  fields.accumulator_ties_go_up = bit(0x301C, 6);
  return fields;
}

SourceFields v2_source() {
  SourceFields fields;
  fields.port = {{0x5018}, {0x5048, 31, 19}, {0x504C}};
  fields.size_less_one = {{0x500C, 12, 0}, {0x5010, 12, 0}};
  fields.channels_less_one = {0x5014, 12, 0};
  fields.port_sharing = {0x5044, 10, 8};
  fields.precision = {0x5044, 17, 15};
  fields.repeats_less_one = {{0x5048, 2, 0}, {0x5048, 5, 3}};
  fields.repeat_stride_less_one = {{0x5048, 8, 6}, {0x5048, 11, 9}};
  fields.upsamples = bit(0x5048, 12);
  return fields;
}

// Both stages have the same four registers, at different addresses.
StageFields v2_stage(uint16_t control, uint16_t addend, uint16_t multiplier, uint16_t ceiling) {
  StageFields fields;
  fields.is_skipped = bit(control, 0);
  fields.skips_addition = bit(control, 1);
  fields.skips_multiplication = bit(control, 4);
  fields.multiplies_only_negatives = bit(control, 5);
  fields.limits = {bit(control, 6), bit(control, 7), kAbsent, {ceiling}};
  fields.fetches_addend = bit(control, 8);
  fields.operation = {control, 19, 16};
  fields.addend = {addend};
  fields.fetches_multiplier = bit(multiplier, 0);
  fields.fetches_shift = bit(multiplier, 1);
  fields.shifts.positive = {multiplier, 13, 8};
  fields.multiplier = high_half(multiplier);
  return fields;
}

StageFields v2_first_stage() {
  StageFields fields = v2_stage(0x4040, 0x4044, 0x4048, 0x404C);
  fields.shifts.negative = {0x4010, 9, 4};
  fields.fetches_zero_term = bit(0x4050, 0);
  fields.skips_zero_term = bit(0x4050, 1);
  fields.zero_term = low_half(0x4054);
  fields.channel_operands = {0x501C, 4, 1};
  fields.channel_operand_address = {0x5020};
  return fields;
}

StageFields v2_second_stage() {
  StageFields fields = v2_stage(0x4060, 0x4064, 0x4068, 0x406C);
  fields.shifts.negative = {0x4010, 15, 10};
  fields.channel_operands = {0x5028, 4, 1};
  fields.channel_operand_address = {0x502C};
  return fields;
}

ElementwiseFields v2_elementwise() {
  ElementwiseFields fields;
  fields.is_skipped = bit(0x4070, 0);
  fields.skips_operation = bit(0x4070, 1);
  fields.multiplies = bit(0x4070, 2);
  fields.multiplies_only_negatives = bit(0x4070, 5);
  fields.uses_port = bit(0x4070, 6);
  fields.skips_converter = bit(0x4070, 8);
  fields.limits = {bit(0x4070, 9), bit(0x4070, 10), kAbsent, {0x407C}};
  fields.operation = {0x4070, 19, 16};
  fields.compares = {0x4070, 21, 20};
  fields.converter = {
      {0x4074}, low_half(0x4078), {0x4078, 21, 16}, bit(0x4070, 31), bit(0x4070, 30)};
  fields.shifts = {{0x4078, 31, 22}, {0x4010, 25, 16}};
  fields.first_constant = {0x4090};
  fields.port = {{0x5038}, {0x5010, 28, 16}, {0x506C}};
  fields.is_port_off = bit(0x5034, 0);
  fields.operand_size = {0x5034, 3, 2};
  fields.is_operand_dense = bit(0x5034, 28);
  fields.series_bits = bit(0x5034, 29);
  fields.operand_mode = {0x5034, 31, 30};
  fields.surface_stride = {0x5040};
  return fields;
}

TableFields v2_table() {
  TableFields fields;
  fields.is_skipped = bit(0x4070, 7);
  fields.arrangement = {0x4108, 7, 0};
  fields.low_step_bits = {0x410C, 15, 8};
  fields.high_step_bits = {0x410C, 23, 16};
  fields.start = {0x4110};
  fields.end = {0x411C};
  fields.slope_below = {low_half(0x4120), {0x4124, 4, 0}};
  fields.slope_above = {high_half(0x4128), {0x412C, 9, 5}};
  return fields;
}

OutputFields v2_output() {
  OutputFields fields;
  fields.goes_to_memory = bit(0x400C, 2);
  fields.is_dense = bit(0x400C, 25);
  fields.regroup_type = {0x400C, 29, 26};
  fields.transposes_atoms = bit(0x400C, 30);
  fields.has_several_surfaces = bit(0x4010, 3);
  fields.precision = {0x4010, 31, 29};
  fields.filler = low_half(0x4014);
  fields.address = {0x4020};
  fields.surface_stride = {0x4024};
  fields.size_less_one = {{0x4030, 12, 0}, {0x4034, 12, 0}};
  fields.extremum_mode = {0x4034, 24, 22};
  fields.line_notch = {0x4038, 12, 0};
  fields.channels_less_one = {0x403C, 12, 0};
  fields.real_channels_less_one = {0x403C, 28, 16};
  fields.group_surfaces_less_one = {0x4050, 4, 2};
  fields.transposes_lanes = bit(0x4050, 27);
  fields.regroup_count = {0x4050, 31, 28};
  fields.transposes_16_bits = bit(0x4058, 27);
  fields.transposed_size_less_one = {{0x405C, 12, 0}, {0x405C, 28, 16}};
  fields.converter = {
      {0x4080}, low_half(0x4084), {0x4088, 11, 0}, bit(0x4088, 31), bit(0x4088, 30)};
  fields.negated_exponent = {0x4088, 19, 12};
  fields.group_stride = {0x40C0};
  return fields;
}

PoolingFields v2_pooling() {
  PoolingFields fields;
  fields.size_less_one = {{0x600C, 12, 0}, {0x6010, 12, 0}};
  fields.channels_less_one = {0x6014, 12, 0};
  fields.output_size_less_one = {{0x6018, 12, 0}, {0x601C, 12, 0}};
  fields.method = {0x6024, 1, 0};
  fields.leaves_padding_out = bit(0x6024, 3);
  fields.reads_memory = bit(0x6024, 4);
  fields.output_line_notch = {0x6024, 28, 16};
  fields.gives_indices = bit(0x6024, 30);
  fields.window_less_one = {{0x6034, 3, 0}, {0x6034, 11, 8}};
  fields.stride_less_one = {{0x6034, 19, 16}, {0x6034, 23, 20}};
  fields.reciprocal = {{0x6038, 16, 0}, {0x603C, 16, 0}};
  fields.pad = {{0x6040, 2, 0}, {0x6040, 6, 4}};
  fields.pad_value = {0x6044};
  fields.output_address = {0x6070};
  fields.output_surface_stride = {0x607C};
  fields.precision = {0x6084, 2, 0};
  fields.is_dense = bit(0x60DC, 7);
  fields.input_address = {0x701C};
  fields.input_line_stride = {0x7024};
  fields.input_surface_stride = {0x7028};
  return fields;
}

// ---- RK3562

void move_to_t4(ConvolutionFields& fields) {
  fields.mode = bit(0x100C, 0);
  fields.has_wide_pixels = bit(0x100C, 14);
  fields.kernel_bytes = {0x1020, 23, 0};
  fields.kernel_count = low_half(0x1024);
  fields.kernel_size = {{0x1024, 28, 24}, {0x1024, 20, 16}};
  fields.channels = low_half(0x1028);
  fields.real_channels_less_one = fields.skips_zeros = kAbsent;
  fields.size = {high_half(0x102C), low_half(0x102C)};
  fields.output_width = low_half(0x1030);
  fields.output_pixels = {0x1034};
  place_converter_control(0x1048, fields.converter);
  place_lanes({low_half(0x104C), high_half(0x104C), low_half(0x1050), high_half(0x1050)},
              {{{0x1054}, {0x1058}, {0x105C}, {0x1060}}}, fields.converter);
  fields.converter.lane_mask = {0x1064};
  fields.fetched_rows = low_half(0x1078);
  fields.pad = {{0x1080, 15, 8}, {0x1080, 7, 0}};
  fields.pad_value = {0x1084};
  fields.input_address = {0x1088};
  fields.line_stride = {0x1090, 27, 0};
  fields.surface_stride = {0x1094, 27, 0};
  fields.accumulator_shift = {0x3024, 4, 0};
  fields.accumulator_ties_go_up = bit(0x3024, 6);
}

void move_to_t4(OutputFields& fields) {
  fields.address = {0x4018};
  fields.surface_stride = {0x401C, 27, 0};
  fields.size_less_one = {low_half(0x4020), low_half(0x4024)};
  fields.extremum_mode = {0x4024, 24, 22};
  fields.line_notch = low_half(0x4028);
  fields.channels_less_one = fields.real_channels_less_one = low_half(0x402C);
  fields.transposed_size_less_one = {low_half(0x4034), high_half(0x4034)};
  fields.transposes_atoms = bit(0x4050, 20);
  fields.transposes_16_bits = fields.is_dense = fields.dense_line_atoms = kAbsent;
  fields.converter = {
      {0x40AC}, low_half(0x40B0), {0x40B4, 11, 0}, bit(0x40B4, 31), bit(0x40B4, 30)};
  fields.negated_exponent = {0x40B4, 19, 12};
  fields.group_stride = {0x40B8, 27, 0};
  fields.dense_lines = high_half(0x40BC);
  fields.pads_dense_lines = bit(0x40C0, 8);
  fields.dense_line_bytes = low_half(0x40CC);
}

}  // namespace

NpuFields v2_fields() {
  return {v2_convolution(), v2_source(), {0x4010, 2, 0}, v2_first_stage(), v2_second_stage(),
          v2_elementwise(), v2_table(),  v2_output(),    v2_pooling()};
}

NpuFields lite_fields() {
  NpuFields npu = v2_fields();
  npu.convolution.precision = {0x100C, 10, 8};
  npu.convolution.pad_value = high_half(0x1068);
  npu.convolution.converter.lane_mask = kAbsent;
  npu.convolution.accumulator_shift = {0x302C, 4, 0};
  npu.convolution.accumulator_ties_go_up = bit(0x302C, 6);
  npu.first_stage.operation = {0x4040, 3, 2};
  npu.second_stage.operation = {0x4060, 3, 2};
  npu.elementwise.operation = {0x4070, 4, 3};
  npu.elementwise.port.surface_notch = kAbsent;
  npu.output.goes_to_memory = bit(0x400C, 3);
  npu.output.transposed_size_less_one = {};
  npu.pooling.pad_value = {0x6044, 18, 0};
  return npu;
}

NpuFields t3_fields() {
  NpuFields npu = v2_fields();
  npu.convolution.mode = {0x100C, 1, 0};
  place_lanes({low_half(0x1050), high_half(0x1050), low_half(0x1054), high_half(0x1054)},
              {{{0x1058}, {0x105C}, {0x101C}, {0x106C}}}, npu.convolution.converter);
  npu.convolution.pad = {{0x1068, 15, 8}, {0x1068, 7, 0}};

  npu.first_stage.addend = {0x4018};
  npu.first_stage.skips_multiplication = bit(0x4050, 1);
  npu.first_stage.shifts = {{0x4040, 14, 9}, {0x4054, 29, 24}};
  npu.first_stage.limits = clamps(0x40D8, 0x40DC);
  npu.second_stage.limits = clamps(0x40E0, 0x40E4);

  place_wide_elementwise_control(0x4070, npu);
  npu.elementwise.converter.offset = low_half(0x4074);
  npu.elementwise.shifts.negative = npu.elementwise.shifts.positive;
  npu.elementwise.limits = clamps(0x40E8, 0x40EC);
  npu.elementwise.is_operand_dense = kAbsent;
  npu.elementwise.series_bits = {0x5034, 29, 28};

  npu.output.regroup_type = npu.output.regroup_count = kAbsent;
  npu.output.dense_tail_bytes = {0x400C, 29, 26};
  npu.output.dense_line_bytes = {0x4030, 20, 16};
  npu.output.transposes_lanes = bit(0x4050, 21);
  npu.output.transposes_atoms = bit(0x4050, 27);
  npu.output.dense_lines = high_half(0x40C4);
  npu.output.dense_line_atoms = low_half(0x40C4);
  return npu;
}

NpuFields t4_fields() {
  NpuFields npu = t3_fields();
  move_to_t4(npu.convolution);
  move_to_t4(npu.output);
  npu.source.port.surface_notch = {0x504C, 27, 0};
  npu.source.port.line_notch = {0x5078, 27, 0};

  npu.first_stage.is_skipped = bit(0x4038, 0);
  npu.first_stage.multiplies_only_negatives = bit(0x4038, 5);
  npu.first_stage.shifts = {{0x4038, 13, 8}, {0x4054, 21, 16}};
  npu.first_stage.addend = {0x4040};
  npu.first_stage.multiplier = high_half(0x4044);
  npu.first_stage.limits = clamps(0x4058, 0x405C);
  npu.second_stage.limits = clamps(0x4074, 0x4078);

  place_wide_elementwise_control(0x407C, npu);
  npu.elementwise.converter.offset = low_half(0x4080);
  npu.elementwise.converter.scale = low_half(0x4084);
  npu.elementwise.converter.shift = {0x4084, 21, 16};
  npu.elementwise.shifts = {{0x4084, 31, 22}, {0x4084, 31, 22}};
  npu.elementwise.limits = clamps(0x4088, 0x408C);
  npu.elementwise.port.surface_notch = {0x506C, 27, 0};
  npu.elementwise.port.line_notch = {0x507C, 27, 0};
  return npu;
}

NpuFields f2_fields() {
  NpuFields npu = t4_fields();
  npu.convolution.has_whole_kernel_rows = bit(0x100C, 2);

  npu.first_stage.multiplies_only_negatives = bit(0x4044, 2);
  npu.first_stage.shifts = {};
  npu.first_stage.constant_operands = {0x501C, 4, 1};
  npu.first_stage.channel_operands = {0x501C, 11, 8};
  npu.first_stage.constant_operand_address = {0x5024};
  npu.second_stage.multiplies_only_negatives = bit(0x4060, 10);
  npu.second_stage.constant_operands = {0x5028, 4, 1};
  npu.second_stage.channel_operands = {0x5028, 11, 8};
  npu.second_stage.constant_operand_address = {0x5030};

  npu.table.end = {0x4140};
  npu.table.slope_below = {low_half(0x4160), {0x4180, 4, 0}};
  npu.table.slope_above = {low_half(0x4170), {0x4184, 4, 0}};
  npu.table.value_below = high_half(0x4188);
  npu.table.value_above = high_half(0x4190);

  npu.output.extremum_mode = {0x4024, 21, 16};
  npu.output.group_surfaces_less_one = {0x4050, 3, 0};
  npu.output.dense_lines = high_half(0x4080);
  npu.output.group_stride = kAbsent;
  npu.output.group_notch = {0x40B8, 27, 0};
  return npu;
}

}  // namespace outcrop
