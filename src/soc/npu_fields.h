// Where each NPU design keeps each setting of an operation.
#pragma once

#include <array>
#include <cstdint>

namespace outcrop {

// Bits `high` to `low` of the register at `address`. Address 0: the design has no such field, and
// it reads as 0.
struct RegisterField {
  uint16_t address = 0;
  uint8_t high = 31;
  uint8_t low = 0;

  constexpr bool exists() const { return address != 0; }
  constexpr int width() const { return high - low + 1; }
  constexpr uint32_t mask() const { return static_cast<uint32_t>((uint64_t{1} << width()) - 1); }

  constexpr uint32_t in(uint32_t value) const { return (value >> low) & mask(); }
  constexpr int32_t signed_in(uint32_t value) const {
    const int64_t sign = int64_t{1} << (width() - 1);
    return static_cast<int32_t>((in(value) ^ sign) - sign);
  }
  // The register's `value`, with this field replaced.
  constexpr uint32_t with(uint32_t value, int64_t field) const {
    return (value & ~(mask() << low)) | (static_cast<uint32_t>(field) & mask()) << low;
  }
};

// Amounts of a right shift, for values that are positive and that are negative.
struct ShiftFields {
  RegisterField positive;
  RegisterField negative;
};

// A slope of multiplier / 2^shift.
struct SlopeFields {
  RegisterField multiplier;
  RegisterField shift;
};

struct PairFields {
  RegisterField x;
  RegisterField y;
};

// shift(value * scale) + offset, or shift((value + offset) * scale).
struct ConverterFields {
  RegisterField offset;
  RegisterField scale;
  RegisterField shift;
  RegisterField adds_first;
  RegisterField ties_go_up;
};

inline constexpr int kPixelLanes = 4;

// What a convolution does to each value as it loads it. Pixels have a lane for each channel.
struct InputConverterFields {
  RegisterField toggle;  // NpuHardware::converter_on says which way.
  RegisterField reads_signed;
  std::array<ConverterFields, kPixelLanes> lanes;
  RegisterField lane_mask;
};

struct ConvolutionFields {
  RegisterField mode;
  RegisterField stored_precision;
  RegisterField precision;
  RegisterField pixel_format;  // 0 for a cube.
  RegisterField has_wide_pixels;
  RegisterField has_whole_kernel_rows;
  RegisterField fetches_single_lines;
  PairFields stride;
  PairFields inserted_pixels;
  PairFields dilation_less_one;
  PairFields size;
  RegisterField fetched_rows;
  RegisterField channels;
  RegisterField real_channels_less_one;
  RegisterField output_width;
  RegisterField output_pixels;
  RegisterField kernel_bytes;
  RegisterField kernel_count;
  PairFields kernel_size;
  RegisterField data_banks;
  RegisterField weight_banks;
  InputConverterFields converter;
  RegisterField skips_zeros;
  PairFields pad;
  RegisterField pad_value;
  RegisterField input_address;
  RegisterField line_stride;
  RegisterField surface_stride;
  RegisterField is_compressed;
  RegisterField weight_address;
  RegisterField first_stream_size;  // The others follow, a register each.
  RegisterField accumulator_shift;
  RegisterField accumulator_ties_go_up;
};

// Older designs rectify, and newer ones clamp.
struct LimitFields {
  RegisterField skips_relu;
  RegisterField has_ceiling;
  RegisterField low;
  RegisterField high;
};

// One of the two stages that add and multiply by a value for each channel.
struct StageFields {
  RegisterField is_skipped;
  RegisterField skips_addition;
  RegisterField skips_multiplication;
  RegisterField multiplies_only_negatives;
  RegisterField operation;
  RegisterField addend;
  RegisterField fetches_addend;
  RegisterField zero_term;
  RegisterField fetches_zero_term;
  RegisterField skips_zero_term;
  RegisterField multiplier;
  RegisterField fetches_multiplier;
  RegisterField fetches_shift;
  ShiftFields shifts;
  LimitFields limits;
  // A bit each for the addend, the zero term, the multiplier and the shifts that are in memory.
  RegisterField channel_operands;
  RegisterField channel_operand_address;
  RegisterField constant_operands;
  RegisterField constant_operand_address;
};

// One of the two ports through which the pipeline reads cubes.
struct PortFields {
  RegisterField address;
  RegisterField line_notch;
  RegisterField surface_notch;
};

// The main port.
struct SourceFields {
  PortFields port;
  PairFields size_less_one;
  RegisterField channels_less_one;
  RegisterField precision;
  RegisterField port_sharing;
  RegisterField upsamples;
  PairFields repeats_less_one;
  PairFields repeat_stride_less_one;
};

struct ElementwiseFields {
  RegisterField is_skipped;
  RegisterField skips_operation;
  RegisterField operation;
  RegisterField multiplies;
  RegisterField skips_multiplication;
  RegisterField skips_division;
  RegisterField multiplies_only_negatives;
  RegisterField compares;
  RegisterField uses_port;
  RegisterField first_constant;  // The others follow, a register each.
  RegisterField skips_converter;
  ConverterFields converter;
  ShiftFields shifts;
  LimitFields limits;

  PortFields port;
  RegisterField is_port_off;
  RegisterField operand_size;
  RegisterField is_operand_dense;
  RegisterField operand_mode;
  RegisterField series_bits;
  RegisterField surface_stride;
};

struct TableFields {
  RegisterField is_skipped;
  RegisterField arrangement;
  RegisterField low_step_bits;
  RegisterField high_step_bits;
  RegisterField start;
  RegisterField end;
  SlopeFields slope_below;
  SlopeFields slope_above;
  RegisterField value_below;
  RegisterField value_above;
};

struct OutputFields {
  RegisterField goes_to_memory;
  RegisterField precision;
  ConverterFields converter;
  RegisterField negated_exponent;
  RegisterField address;
  PairFields size_less_one;
  RegisterField channels_less_one;
  RegisterField real_channels_less_one;
  RegisterField filler;
  RegisterField line_notch;
  RegisterField surface_stride;
  RegisterField group_surfaces_less_one;
  RegisterField group_stride;
  RegisterField group_notch;
  RegisterField extremum_mode;

  RegisterField transposes_lanes;
  RegisterField transposes_atoms;
  RegisterField transposes_16_bits;
  PairFields transposed_size_less_one;

  RegisterField is_dense;
  RegisterField dense_tail_bytes;
  RegisterField pads_dense_lines;
  RegisterField dense_lines;
  RegisterField dense_line_atoms;
  RegisterField dense_line_bytes;

  RegisterField regroup_type;
  RegisterField regroup_count;
  RegisterField has_several_surfaces;
};

struct PoolingFields {
  PairFields size_less_one;
  RegisterField channels_less_one;
  PairFields output_size_less_one;
  RegisterField method;
  RegisterField leaves_padding_out;
  RegisterField reads_memory;
  RegisterField gives_indices;
  RegisterField is_dense;
  PairFields window_less_one;
  PairFields stride_less_one;
  PairFields reciprocal;
  PairFields pad;
  RegisterField pad_value;
  RegisterField precision;
  RegisterField input_address;
  RegisterField input_line_stride;
  RegisterField input_surface_stride;
  RegisterField output_address;
  RegisterField output_line_notch;
  RegisterField output_surface_stride;
};

// A convolution or the main port feeds the pipeline: two stages, an element-wise operation, a
// table, and the output. Pooling reads the pipeline's result, or memory.
struct NpuFields {
  ConvolutionFields convolution;
  SourceFields source;
  RegisterField pipeline_precision;
  StageFields first_stage;
  StageFields second_stage;
  ElementwiseFields elementwise;
  TableFields table;
  OutputFields output;
  PoolingFields pooling;
};

// By the vendor's names of the designs.
NpuFields v2_fields();    // RK3588
NpuFields lite_fields();  // RK3566, RK3568
NpuFields t3_fields();    // RV1103, RV1106
NpuFields t4_fields();    // RK3562
NpuFields f2_fields();    // RK3576, RV1126B

}  // namespace outcrop
