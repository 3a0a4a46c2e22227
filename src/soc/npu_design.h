// The registers from which the reader takes the numbers that a model's graph does not hold.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "soc/npu_commands.h"
#include "soc/npu_fields.h"

namespace outcrop {

// The same in every design.
namespace npu_register {
inline constexpr RegisterField kConvolutionMode = {0x100C, 3, 0};
inline constexpr RegisterField kColumnStride = {0x1014, 2, 0};
inline constexpr RegisterField kRowStride = {0x1014, 5, 3};
inline constexpr RegisterField kColumnDilationLessOne = {0x1014, 20, 16};
inline constexpr RegisterField kRowDilationLessOne = {0x1014, 25, 21};
inline constexpr RegisterField kTopPad = {0x1068, 7, 0};
inline constexpr RegisterField kLeftPad = {0x1068, 15, 8};
inline constexpr RegisterField kChainTopPad = {0x1068, 3, 0};
inline constexpr RegisterField kChainLeftPad = {0x1068, 7, 4};
inline constexpr RegisterField kChainSkipsAddend = {0x4070, 0, 0};
inline constexpr RegisterField kPipelineInputPrecision = {0x4010, 28, 26};
inline constexpr RegisterField kFirstStageConfig = {0x4040};
inline constexpr RegisterField kFirstOperand = {0x4048, 31, 16};
inline constexpr RegisterField kZeroTerm = {0x4054, 15, 0};
inline constexpr RegisterField kSecondStageConfig = {0x4060};
inline constexpr RegisterField kSecondAddend = {0x4064};
inline constexpr RegisterField kSecondOperand = {0x4068, 31, 16};
inline constexpr ShiftFields kSecondShifts = {{0x4068, 13, 8}, {0x4010, 15, 10}};
inline constexpr RegisterField kTableSelect = {kTableSelectRegister};
inline constexpr RegisterField kTableData = {kTableDataRegister, 15, 0};
inline constexpr RegisterField kTableStart = {0x4110};
inline constexpr RegisterField kFirstStageSources = {0x501C};
inline constexpr RegisterField kFirstStageBlock = {0x5024};
inline constexpr RegisterField kSecondStageSources = {0x5028};
inline constexpr RegisterField kSecondStageBlock = {0x5030};
inline constexpr RegisterField kPoolingColumnFactor = {0x6038, 16, 0};
inline constexpr RegisterField kPoolingRowFactor = {0x603C, 16, 0};
}  // namespace npu_register

struct NpuRegisters {
  // Channels in one record of a bias tensor.
  int bias_group = 0;
  // The bit of kFirstStageSources that flags biases. Zero terms and gains have the next two.
  int bias_flag_bit = 1;
  // int8 depthwise weights alternate with zero terms in runs this long. 0: they have none.
  int depthwise_run = 0;
  // The stages' constant operands lie in memory, not in registers.
  bool has_operand_blocks = false;
  bool has_first_operand = false;
  bool second_stage_adds_first = false;
  // Convolution mode 6 stores each row of a kernel whole.
  bool has_packed_row_mode = false;
  // Its chains of convolutions have the kChain fields.
  bool has_chains = false;

  RegisterField accumulator_shift;
  ShiftFields first_shifts;
  RegisterField clip_maximum;
  RegisterField output_zero_point;
  RegisterField output_scale;
  RegisterField output_shift;
  RegisterField output_exponent;
  RegisterField table_end;
  SlopeFields slope_below_table;
  SlopeFields slope_above_table;
};

// The registers of the design that a file names, such as "RKNPU v2". Empty if they are not known.
std::optional<NpuRegisters> find_npu_registers(std::string_view design);

}  // namespace outcrop
