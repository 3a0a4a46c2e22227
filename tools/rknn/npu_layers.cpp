#include "rknn/npu_layers.h"

#include "npu_driver/devices/simulated.h"
#include "npu_driver/discovery.h"
#include "npu_driver/npu.h"
#include "rknn/activations.h"

namespace outcrop::tool {

Status check_has_npu_commands(const Model& model) {
  if (model.info().is_emulator_only()) {
    return Status::invalid_argument(
        "the model holds no NPU commands; take a .rknn file from the vendor's toolkit");
  }
  return Status::ok();
}

Result<NpuLayers> NpuLayers::on_device(const Model& model,
                                       std::shared_ptr<npu_driver::Device> device) {
  RETURN_IF_ERROR(check_has_npu_commands(model));
  NpuLayers layers;
  ASSIGN_OR_RETURN(layers.npu_, npu_driver::Npu::open(model, std::move(device),
                                                      npu_driver::Plan::Role::kSingleNodes));
  const Graph& graph = model.graph();
  for (const GraphPart& layer : layers_of(model.file())) {
    const bool is_supported = layers.npu_->supports(graph, graph.nodes[layer.first_node]).is_ok();
    layers.placements_.push_back({is_supported ? layers.npu_.get() : nullptr, layer});
  }
  RETURN_IF_ERROR(layers.npu_->plan(layers.placements_));
  ASSIGN_OR_RETURN(layers.context_, layers.npu_->instantiate(RKNN_FLAG_DISABLE_PROC_HIGH_PRIORITY));
  return layers;
}

Result<NpuLayers> NpuLayers::on_board(const Model& model) {
  ASSIGN_OR_RETURN(auto device, open_device(npu_driver::Survey::take(), model.soc()));
  return on_device(model, std::move(device));
}

Result<NpuLayers> NpuLayers::on_simulator(const Model& model) {
  ASSIGN_OR_RETURN(auto device, npu_driver::open_simulator(model.soc(), *model.cpu().kernels));
  return on_device(model, std::move(device));
}

Status NpuLayers::run(size_t layer, const TensorAddresses& tensors) {
  const RunRequest request;
  RETURN_IF_ERROR(context_->begin_run(request).status());
  RETURN_IF_ERROR(context_->run_part(layer, {}, tensors, request));
  return context_->end_run();
}

}  // namespace outcrop::tool
