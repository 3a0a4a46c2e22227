// Nodes whose numbers are partly in their registers, turned into plain ones.
#pragma once

#include "base/status.h"
#include "model/graph.h"
#include "model/rknn/file.h"
#include "model/rknn/fused_steps.h"
#include "model/rknn/loaded_tables.h"
#include "soc/npu_design.h"

namespace outcrop::rknn {

// A node with all that its lifting reads.
struct LayerSource {
  const File& file;
  const FileNode& node;
  const NpuRegisters& npu;
  const LoadedTables& tables;
  const Tensor& input;
  const Tensor& output;
  limits::Allowance& allowance;
};

// Sets the convolution and the function of `node`.
Status lift_convolution(const LayerSource& source, const FusedSteps& steps, Node& node);

// An activation on the NPU. Old toolkits record its parameters nowhere but in its table.
Result<ChannelFunction> lift_table_function(const LayerSource& source);

}  // namespace outcrop::rknn
