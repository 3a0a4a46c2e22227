// The NPU's output pipeline: the multipliers and shifts between a sum and the stored result.
#pragma once

#include <cstdint>
#include <optional>

#include "base/status.h"
#include "model/rknn/file.h"
#include "model/rknn/task.h"
#include "soc/npu_design.h"

namespace outcrop::rknn {

// One of the pipeline's two stages.
struct Stage {
  double addend = 0;
  std::optional<double> operand;
  int positive_shift = 0;
  int negative_shift = 0;
};

struct Pipeline {
  // What the bias tensor holds for each channel.
  bool has_biases = false;
  bool has_zero_terms = false;
  bool has_gains = false;
  // For every weight, if the channels have none of their own.
  int zero_term = 0;

  Stage first;
  Stage second;
  bool second_stage_adds_first = false;

  // Steps of the stored result for 1 at the pipeline's end.
  double output_gain = 0;
};

// `is_float` tells how the operands are encoded. Float pipelines do not shift.
Result<Pipeline> read_pipeline(const File& file, const NpuRegisters& npu, const Task& task,
                               bool is_float);

// Where the output converter cannot scale a float result, a later task of the node does.
Result<double> follow_up_gain(const FileNode& node);

// Both stages without their rounding: x * (x < 0 ? negative : positive) + offset.
struct StageFactors {
  double positive = 1;
  double negative = 1;
  double offset = 0;
};

// With `is_leaky`, the operands multiply negative values only.
Result<StageFactors> fold_stages(const Pipeline& pipeline, bool is_leaky);

}  // namespace outcrop::rknn
