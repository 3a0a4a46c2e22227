// The backend that sends a file's own register commands to a device.
#pragma once

#include <memory>
#include <optional>

#include "npu_driver/plan.h"
#include "npu_driver/weights.h"

namespace outcrop::npu_driver {

class Npu final : public Accelerator {
 public:
  // Borrows `model`, which has its graph and its endpoints. A file's graphs share `weights`.
  static Result<std::unique_ptr<Accelerator>> open(
      const Model& model, std::shared_ptr<Device> device, Plan::Role role,
      std::shared_ptr<SharedWeights> weights = std::make_shared<SharedWeights>());

  std::string_view name() const override { return device_->traits().backend; }
  Status supports(const Graph& graph, const Node& node) const override;

  Status plan(const std::vector<Placement>& placements) override;
  std::optional<Arrangement> held_as(const Endpoint& endpoint) const override {
    return plan_->port(endpoint).held_as;
  }
  bool is_fallback() const override { return role_ == Plan::Role::kSingleNodes; }

  std::string driver_version() const override { return device_->traits().driver_version; }
  SramSizes sram_sizes() const override { return device_->sram_sizes(); }

  Result<std::unique_ptr<AcceleratorContext>> instantiate(uint32_t flags) const override;

 private:
  Npu(const Model& model, NpuProgram program, std::shared_ptr<Device> device, Plan::Role role,
      std::shared_ptr<SharedWeights> weights);

  bool is_in_place(const Node& node) const;

  const Model& model_;
  NpuProgram program_;
  std::shared_ptr<Device> device_;
  Plan::Role role_;
  std::vector<Place> places_;
  std::unique_ptr<Plan> plan_;
  std::shared_ptr<SharedWeights> weights_;
};

}  // namespace outcrop::npu_driver
