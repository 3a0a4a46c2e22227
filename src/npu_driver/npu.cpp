#include "npu_driver/npu.h"

#include <algorithm>

#include "model/rknn/read_model.h"
#include "npu_driver/bounds.h"
#include "npu_driver/npu_context.h"
#include "npu_driver/unchain.h"

namespace outcrop::npu_driver {

Result<std::unique_ptr<Accelerator>> Npu::open(const Model& model, std::shared_ptr<Device> device,
                                               Plan::Role role,
                                               std::shared_ptr<SharedWeights> weights) {
  ASSIGN_OR_RETURN(NpuProgram program, rknn::read_npu_program(model.file()));
  if (device->traits().starts_each_task) {
    ASSIGN_OR_RETURN(program, unchain(program));
  }
  return std::unique_ptr<Accelerator>(
      new Npu(model, std::move(program), std::move(device), role, std::move(weights)));
}

Npu::Npu(const Model& model, NpuProgram program, std::shared_ptr<Device> device, Plan::Role role,
         std::shared_ptr<SharedWeights> weights)
    : model_(model),
      program_(std::move(program)),
      device_(std::move(device)),
      role_(role),
      places_(MemoryMap(program_, model.graph(), MemoryMap::Constants::kAsInFile).places),
      weights_(std::move(weights)) {}

// The compiler has laid the results of a node without tasks over its operands. That does not hold
// for a tensor that has a buffer of its own here.
bool Npu::is_in_place(const Node& node) const {
  const auto is_internal = [&](TensorId id) {
    if (id == kNoTensor || model_.graph().tensors[id].is_constant) {
      return true;
    }
    const std::optional<int32_t> index = program_.tensor_indices[id];
    return index && places_[*index].area == kInternal;
  };
  return std::all_of(node.inputs.begin(), node.inputs.end(), is_internal) &&
         std::all_of(node.outputs.begin(), node.outputs.end(), is_internal);
}

Status Npu::supports(const Graph& graph, const Node& node) const {
  if (!node.is_for_npu) {
    return Status::unsupported("the file has no NPU commands for it");
  }
  size_t number = &node - graph.nodes.data();
  while (program_.nodes[number].continues_chain) {
    --number;
  }
  const TaskRange range = program_.nodes[number].alone[0];
  if (range.count == 0 && !is_in_place(node)) {
    return Status::unsupported("it has no commands for the NPU");
  }
  for (uint32_t index = range.first; index < range.end(); ++index) {
    if (device_->traits().starts_each_task &&
        (program_.tasks[index].enable_mask & npu_block::kPooling) != 0) {
      return Status::unsupported("the driver does not see the NPU's pooling block finish");
    }
  }
  return Status::ok();
}

Status Npu::plan(const std::vector<Placement>& placements) {
  ASSIGN_OR_RETURN(Plan plan,
                   Plan::create(model_, program_, placements, *this, device_->traits(), role_));
  RETURN_IF_ERROR(check_bounds(plan, device_->traits()));
  plan_ = std::make_unique<Plan>(std::move(plan));
  return Status::ok();
}

Result<std::unique_ptr<AcceleratorContext>> Npu::instantiate(uint32_t flags) const {
  ASSIGN_OR_RETURN(const std::shared_ptr<Device> device, device_->for_context());
  if ((flags & RKNN_FLAG_DISABLE_PROC_HIGH_PRIORITY) == 0) {
    device->raise_priority();
  }
  return create_context(*plan_, *weights_, device, flags);
}

}  // namespace outcrop::npu_driver
