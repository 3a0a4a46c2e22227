#include "soc/npu_design.h"

#include <utility>

namespace outcrop {
namespace {

// Each design is written as its differences from an earlier one.

constexpr NpuRegisters lite() {
  NpuRegisters npu;
  npu.bias_group = 4;
  npu.has_first_operand = true;
  npu.accumulator_shift = {0x302C, 4, 0};
  npu.first_shifts = {{0x4048, 13, 8}, {0x4010, 9, 4}};
  npu.clip_maximum = {0x406C};
  npu.output_zero_point = {0x4080};
  npu.output_scale = {0x4084, 15, 0};
  npu.output_shift = {0x4088, 11, 0};
  npu.output_exponent = {0x4088, 19, 12};
  npu.table_end = {0x411C};
  npu.slope_below_table = {{0x4120, 15, 0}, {0x4124, 4, 0}};
  npu.slope_above_table = {{0x4128, 31, 16}, {0x412C, 9, 5}};
  return npu;
}

constexpr NpuRegisters v2() {
  NpuRegisters npu = lite();
  npu.bias_group = 8;
  npu.has_chains = true;
  npu.accumulator_shift = {0x301C, 4, 0};
  return npu;
}

constexpr NpuRegisters t3() {
  NpuRegisters npu = v2();
  npu.bias_group = 4;
  npu.depthwise_run = 1;
  npu.has_chains = false;
  npu.has_first_operand = false;
  npu.second_stage_adds_first = true;
  npu.first_shifts = {{0x4040, 14, 9}, {0x4054, 29, 24}};
  npu.clip_maximum = {0x40E4};
  return npu;
}

constexpr NpuRegisters t4() {
  NpuRegisters npu = t3();
  npu.depthwise_run = 2;
  npu.accumulator_shift = {0x3024, 4, 0};
  npu.first_shifts = {{0x4038, 13, 8}, {0x4054, 21, 16}};
  npu.clip_maximum = {0x4070};
  npu.output_zero_point = {0x40AC};
  npu.output_scale = {0x40B0, 15, 0};
  npu.output_shift = {0x40B4, 11, 0};
  npu.output_exponent = {0x40B4, 19, 12};
  return npu;
}

constexpr NpuRegisters f2() {
  NpuRegisters npu = t4();
  npu.bias_group = 8;
  npu.bias_flag_bit = 8;
  npu.has_operand_blocks = true;
  npu.has_packed_row_mode = true;
  npu.first_shifts = {};
  npu.table_end = {0x4140};
  npu.slope_below_table = {{0x4160, 15, 0}, {0x4180, 4, 0}};
  npu.slope_above_table = {{0x4170, 15, 0}, {0x4184, 4, 0}};
  return npu;
}

constexpr std::pair<std::string_view, NpuRegisters> kDesigns[] = {
    {"RKNPU lite", lite()}, {"RKNPU v2", v2()}, {"RKNPU t3", t3()},
    {"RKNPU t4", t4()},     {"RKNPU f2", f2()}, {"RKNPU f3", f2()},
};

}  // namespace

const NpuRegisters* find_npu_registers(std::string_view design) {
  for (const auto& [name, registers] : kDesigns) {
    if (name == design) {
      return &registers;
    }
  }
  return nullptr;
}

}  // namespace outcrop
