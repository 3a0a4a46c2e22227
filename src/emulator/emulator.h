#pragma once

#include <utility>

#include "core/backend.h"
#include "emulator/operation.h"
#include "kernels/cpu.h"

namespace outcrop::emulator {

// The backend that runs the graph on the CPU, in the file's own types.
class Emulator final : public Backend {
 public:
  explicit Emulator(Cpu cpu, Tuning tuning = Tuning::kTuned, PlanningOptions options = {})
      : cpu_(std::move(cpu)), tuning_(tuning), options_(std::move(options)) {}

  std::string_view name() const override { return "emulator"; }
  Status supports(const Graph& graph, const Node& node) const override;
  Result<std::unique_ptr<Segment>> prepare(const Graph& graph,
                                           const GraphPart& part) const override;
  Result<std::unique_ptr<Plan>> plan(const Graph& graph, const GraphPart& part) const;

 private:
  Cpu cpu_;
  Tuning tuning_;
  PlanningOptions options_;
};

}  // namespace outcrop::emulator
