#pragma once

#include <memory>
#include <vector>

#include "core/model.h"
#include "npu_driver/device.h"

namespace outcrop::tool {

Status check_has_npu_commands(const Model& model);

// Runs the register commands of one layer at a time. The layers are those of layers_of().
class NpuLayers {
 public:
  // Both borrow `model`.
  static Result<NpuLayers> on_board(const Model& model);
  static Result<NpuLayers> on_simulator(const Model& model);

  bool has(size_t layer) const { return placements_[layer].runner != nullptr; }
  Status run(size_t layer, const TensorAddresses& tensors);

 private:
  static Result<NpuLayers> on_device(const Model& model,
                                     std::shared_ptr<npu_driver::Device> device);

  std::vector<Placement> placements_;
  std::unique_ptr<Accelerator> npu_;
  std::unique_ptr<AcceleratorContext> context_;
};

}  // namespace outcrop::tool
