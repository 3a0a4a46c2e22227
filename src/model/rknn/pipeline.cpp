#include "model/rknn/pipeline.h"

#include <cmath>

#include "base/half.h"

namespace outcrop::rknn {
namespace {

using namespace npu_register;  // NOLINT(google-build-using-namespace): this file is about them.

// Bits of a stage's configuration.
constexpr uint32_t kBypassStage = 0x01;
constexpr uint32_t kBypassAdder = 0x02;
constexpr uint32_t kBypassMultiplier = 0x10;

bool multiplies(uint32_t config) { return (config & (kBypassStage | kBypassMultiplier)) == 0; }
bool adds(uint32_t config) { return (config & (kBypassStage | kBypassAdder)) == 0; }

double operand_value(uint32_t bits, bool is_float) {
  const auto low_half = static_cast<uint16_t>(bits);
  return is_float ? to_float(Half{low_half}) : static_cast<float>(static_cast<int16_t>(low_half));
}

double addend_value(uint32_t bits, bool is_float) {
  return is_float ? double{bit_cast<float>(bits)} : static_cast<int32_t>(bits);
}

void read_shifts(TaskRegisters& registers, ShiftFields fields, Stage& stage) {
  stage.positive_shift = static_cast<int>(registers.get(fields.positive));
  stage.negative_shift = static_cast<int>(registers.get(fields.negative));
}

void read_stage_registers(const NpuRegisters& npu, TaskRegisters& registers, bool is_float,
                          Pipeline& pipeline) {
  pipeline.zero_term = registers.get_signed(kZeroTerm);
  read_shifts(registers, npu.first_shifts, pipeline.first);
  if (npu.has_first_operand && multiplies(registers.get(kFirstStageConfig)) &&
      !pipeline.has_gains) {
    pipeline.first.operand = operand_value(registers.get(kFirstOperand), is_float);
  }
  const uint32_t second_config = registers.get(kSecondStageConfig);
  if (adds(second_config)) {
    pipeline.second.addend = addend_value(registers.get(kSecondAddend), is_float);
  }
  if (multiplies(second_config)) {
    pipeline.second.operand = operand_value(registers.get(kSecondOperand), is_float);
    read_shifts(registers, kSecondShifts, pipeline.second);
  }
}

// A stage's constants in memory. Each flagged part follows the one before, and only its first
// element counts.
struct OperandBlock {
  std::optional<uint32_t> addend;
  std::optional<uint32_t> zero_term;
  std::optional<uint32_t> operand;
  std::optional<uint32_t> shifts;
};

struct BlockPart {
  uint32_t flag;
  int64_t size;
  std::optional<uint32_t> OperandBlock::*member;
};

constexpr BlockPart kBlockParts[] = {
    {0x02, 32, &OperandBlock::addend},
    {0x04, 16, &OperandBlock::zero_term},
    {0x08, 16, &OperandBlock::operand},
    {0x10, 16, &OperandBlock::shifts},
};
constexpr ShiftFields kBlockShifts = {{0, 5, 0}, {0, 13, 8}};

Bytes constant_of(const File& file, const Task& task, RegisterField address) {
  const std::optional<int64_t> write = task.last_write_to(address.address);
  const auto constant = write ? file.constants_of_words.find(task.first_word + *write)
                              : file.constants_of_words.end();
  return constant == file.constants_of_words.end() ? Bytes() : constant->second;
}

Result<OperandBlock> read_block(const File& file, TaskRegisters& registers, RegisterField sources,
                                RegisterField address) {
  const uint32_t flags = registers.get_or_zero(sources);
  const Bytes bytes = constant_of(file, registers.task(), address);
  OperandBlock block;
  int64_t position = 0;
  for (const BlockPart& part : kBlockParts) {
    if ((flags & part.flag) == 0) {
      continue;
    }
    if (!bytes.holds(position, sizeof(uint32_t))) {
      return Status::unsupported("register {:#06x} points at no operands", address.address);
    }
    block.*part.member = bytes.read<uint32_t>(position);
    position += part.size;
  }
  return block;
}

void take_operand_and_shifts(const OperandBlock& block, bool is_float, Stage& stage) {
  if (block.operand) {
    stage.operand = operand_value(*block.operand, is_float);
  }
  const uint32_t shifts = block.shifts.value_or(0);
  stage.positive_shift = static_cast<int>(kBlockShifts.positive.in(shifts));
  stage.negative_shift = static_cast<int>(kBlockShifts.negative.in(shifts));
}

Status read_stage_blocks(const File& file, TaskRegisters& registers, bool is_float,
                         Pipeline& pipeline) {
  ASSIGN_OR_RETURN(const OperandBlock first,
                   read_block(file, registers, kFirstStageSources, kFirstStageBlock));
  ASSIGN_OR_RETURN(const OperandBlock second,
                   read_block(file, registers, kSecondStageSources, kSecondStageBlock));
  pipeline.zero_term = static_cast<int16_t>(first.zero_term.value_or(0));
  take_operand_and_shifts(first, is_float, pipeline.first);
  take_operand_and_shifts(second, is_float, pipeline.second);
  pipeline.second.addend = addend_value(second.addend.value_or(0), is_float);
  return Status::ok();
}

// The pooling block's factors: 10 bits of fraction, then 6 of exponent.
double pooling_factor(uint32_t bits) {
  constexpr RegisterField kFraction = {0, 9, 0};
  constexpr RegisterField kExponent = {0, 15, 10};
  constexpr int kExponentBias = 31;
  return std::ldexp(1 + std::ldexp(kFraction.in(bits), -kFraction.width()),
                    static_cast<int>(kExponent.in(bits)) - kExponentBias);
}

double stage_factor(TaskRegisters& registers, RegisterField config, RegisterField operand) {
  return multiplies(registers.get(config)) ? operand_value(registers.get(operand), true) : 1;
}

double through(const Stage& stage, double value, bool is_leaky) {
  if (stage.operand && (!is_leaky || value < 0)) {
    value *= *stage.operand;
  }
  return std::ldexp(value, -(value < 0 ? stage.negative_shift : stage.positive_shift));
}

}  // namespace

Result<Pipeline> read_pipeline(const File& file, const NpuRegisters& npu, const Task& task,
                               bool is_float) {
  TaskRegisters registers(task);
  Pipeline pipeline;
  const uint32_t sources = registers.get_or_zero(kFirstStageSources) >> npu.bias_flag_bit;
  pipeline.has_biases = (sources & 1U) != 0;
  pipeline.has_zero_terms = (sources & 2U) != 0;
  pipeline.has_gains = (sources & 4U) != 0;
  pipeline.second_stage_adds_first = npu.second_stage_adds_first;
  if (npu.has_operand_blocks) {
    RETURN_IF_ERROR(read_stage_blocks(file, registers, is_float, pipeline));
  } else {
    read_stage_registers(npu, registers, is_float, pipeline);
  }
  if (is_float) {
    pipeline.first.positive_shift = pipeline.first.negative_shift = 0;
    pipeline.second.positive_shift = pipeline.second.negative_shift = 0;
  }
  const uint32_t shift = registers.get(npu.output_shift) + registers.get(npu.output_exponent);
  pipeline.output_gain = std::ldexp(registers.get(npu.output_scale), -static_cast<int>(shift));
  RETURN_IF_ERROR(registers.status());
  return pipeline;
}

Result<double> follow_up_gain(const FileNode& node) {
  constexpr uint32_t kFloat32Precision = 5;
  for (const Task& task : node.tasks) {
    TaskRegisters registers(task);
    double gain = 1;
    if (task.starts(npu_block::kPipeline | npu_block::kPooling)) {
      gain = pooling_factor(registers.get(kPoolingColumnFactor)) *
             pooling_factor(registers.get(kPoolingRowFactor));
    } else if (registers.get_or_zero(kPipelineInputPrecision) == kFloat32Precision) {
      gain = stage_factor(registers, kFirstStageConfig, kFirstOperand) *
             stage_factor(registers, kSecondStageConfig, kSecondOperand);
    } else {
      continue;
    }
    RETURN_IF_ERROR(registers.status());
    return gain;
  }
  return 1.0;
}

Result<StageFactors> fold_stages(const Pipeline& pipeline, bool is_leaky) {
  const Stage& second = pipeline.second;
  StageFactors factors;
  factors.positive = through(second, through(pipeline.first, 1, is_leaky), is_leaky);
  factors.negative = -through(second, through(pipeline.first, -1, is_leaky), is_leaky);
  if (second.addend == 0) {
    return factors;
  }
  // An addend in front of a bend would move the bend away from 0.
  if (second.positive_shift != second.negative_shift ||
      (pipeline.second_stage_adds_first && is_leaky)) {
    return Status::unsupported("its pipeline adds {} in front of a bend", second.addend);
  }
  const double multiplier = pipeline.second_stage_adds_first ? second.operand.value_or(1) : 1;
  factors.offset = std::ldexp(second.addend * multiplier, -second.positive_shift);
  return factors;
}

}  // namespace outcrop::rknn
