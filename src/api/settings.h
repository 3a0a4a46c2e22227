// What a model is planned with: its SoC, its devices and its threads.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "api/target.h"
#include "core/model.h"

namespace outcrop {

struct Settings {
  // As rknn_init chooses. `flags` are its flags, and `machine` matters only for the NPU.
  static Result<Settings> for_target(Target target, uint32_t flags,
                                     const npu_driver::Survey& machine);

  const SocInfo* soc = nullptr;
  npu_driver::Survey machine;
  Cpu cpu;
  std::vector<BackendKind> devices;  // In order of preference. At most one takes NPU commands.
  std::shared_ptr<const Backend> opencl;
  bool gpu_leaves_npu_nodes = false;
  bool simulator_fills_in = false;  // For the NPU's nodes that the others do not know.
  std::string simulated_operators;  // RKNN_SIMULATE
  PlanOptions plan;
  // For the instances of the extension API.
  uint32_t instance_flags = 0;
  int core_mask = RKNN_NPU_CORE_AUTO;
};

}  // namespace outcrop
