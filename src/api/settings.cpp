#include "api/settings.h"

#include <utility>

#include "api/opencl_backend.h"
#include "base/environment.h"
#include "base/log.h"

namespace outcrop {

Result<Settings> Settings::for_target(Target target, uint32_t flags,
                                      const npu_driver::Survey& machine) {
  Settings settings;
  settings.soc = target.soc;
  settings.machine = machine;
  ASSIGN_OR_RETURN(settings.cpu, Cpu::from_environment());
  settings.plan.splits_into_layers = is_logged(LogLevel::kDumps);
  settings.simulator_fills_in = !takes_npu_commands(target.backend);
  if (settings.simulator_fills_in) {
    settings.simulated_operators = environment_variable("RKNN_SIMULATE");
  } else {
    settings.devices.push_back(target.backend);
  }
  const bool needs_gpu = target.backend == BackendKind::kOpenCl;
  if (needs_gpu || (flags & RKNN_FLAG_EXECUTE_FALLBACK_PRIOR_DEVICE_GPU) != 0) {
    Result<std::shared_ptr<const Backend>> opencl = open_opencl_backend({});
    if (opencl.is_ok() || needs_gpu) {
      ASSIGN_OR_RETURN(settings.opencl, std::move(opencl));
      settings.gpu_leaves_npu_nodes = !needs_gpu && settings.simulator_fills_in;
      settings.devices.push_back(BackendKind::kOpenCl);
    } else {
      log(LogLevel::kWarning, "the CPU stands in for the GPU: {}", opencl.status().message());
    }
  }
  settings.devices.push_back(BackendKind::kEmulator);
  return settings;
}

}  // namespace outcrop
