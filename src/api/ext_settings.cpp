#include "api/ext_settings.h"

#include <algorithm>
#include <vector>

#include "api/ext_structs.h"
#include "api/opencl_backend.h"
#include "base/text.h"

namespace outcrop {
namespace {

Result<std::vector<BackendKind>> parse_devices(std::string_view names) {
  std::vector<BackendKind> kinds;
  for (const std::string_view name : split(names, ", \t")) {
    const std::optional<BackendKind> kind = find_backend(name);
    if (!kind) {
      return Status::invalid_argument(
          "there is no device '{}'; name npu, simulator, opencl or emulator", name);
    }
    if (std::count(kinds.begin(), kinds.end(), *kind) == 0) {
      kinds.push_back(*kind);
    }
  }
  if (kinds.empty() || std::count_if(kinds.begin(), kinds.end(), takes_npu_commands) > 1) {
    return Status::invalid_argument(
        "`devices` is '{}'; name one or more, but not both npu and simulator", names);
  }
  return kinds;
}

Result<Settings> settings_for_named(const ModelInfo& model,
                                    const rknn_ext_compile_options& options) {
  ASSIGN_OR_RETURN(std::vector<BackendKind> kinds, parse_devices(options.devices));
  const auto has = [&](BackendKind kind) {
    return std::count(kinds.begin(), kinds.end(), kind) > 0;
  };
  const bool needs_npu = has(BackendKind::kNpu) && !model.is_emulator_only();
  const Host host = Host::detect(name_of(needs_npu ? BackendKind::kNpu : BackendKind::kEmulator));
  ASSIGN_OR_RETURN(const Target target, choose_target(host, model));
  ASSIGN_OR_RETURN(Settings settings, Settings::for_target(target, 0, host.machine));
  if (options.allows_cpu_fallback != 0 && !has(BackendKind::kEmulator)) {
    kinds.push_back(BackendKind::kEmulator);
  }
  settings.plan.are_devices_named = !has(BackendKind::kEmulator);
  settings.simulator_fills_in = false;
  settings.simulated_operators.clear();
  settings.devices = kinds;
  return settings;
}

Result<Settings> settings_for_default(const ModelInfo& model) {
  const Host host = Host::detect();
  ASSIGN_OR_RETURN(const Target target, choose_target(host, model));
  return Settings::for_target(target, 0, host.machine);
}

Status open_gpu(const rknn_ext_compile_options& options, Settings& settings) {
  if (std::count(settings.devices.begin(), settings.devices.end(), BackendKind::kOpenCl) > 0) {
    ASSIGN_OR_RETURN(settings.opencl, open_opencl_backend({options.allows_float16 != 0,
                                                           text_or_empty(options.cache_folder),
                                                           options.cl_command_queue}));
  } else if (options.cl_command_queue != nullptr) {
    return Status::invalid_argument("there is a cl_command_queue, but `devices` lacks opencl");
  }
  return Status::ok();
}

}  // namespace

Result<Settings> settings_for(const ModelInfo& model, const rknn_ext_compile_options& options) {
  constexpr uint32_t kPriorityFlags[] = {RKNN_FLAG_PRIOR_HIGH, RKNN_FLAG_PRIOR_MEDIUM,
                                         RKNN_FLAG_PRIOR_LOW};
  ASSIGN_OR_RETURN(const auto priority,
                   read_enum(options.priority, RKNN_EXT_PRIORITY_LOW, "priority"));
  ASSIGN_OR_RETURN(const auto preference,
                   read_enum(options.preference, RKNN_EXT_PREFER_LOW_POWER, "preference"));
  ASSIGN_OR_RETURN(Settings settings, options.devices == nullptr
                                          ? settings_for_default(model)
                                          : settings_for_named(model, options));
  RETURN_IF_ERROR(open_gpu(options, settings));
  // Only the vendor's API has the habit of raising the caller's priority.
  settings.instance_flags = kPriorityFlags[priority] | RKNN_FLAG_DISABLE_PROC_HIGH_PRIORITY;
  if (preference >= RKNN_EXT_PREFER_THROUGHPUT) {
    settings.cpu.threads = ThreadPool::shared(1);
  }
  if (settings.soc->npu_cores > 1 && preference == RKNN_EXT_PREFER_LATENCY) {
    settings.core_mask = RKNN_NPU_CORE_ALL;
  } else if (settings.soc->npu_cores > 1 && preference == RKNN_EXT_PREFER_LOW_POWER) {
    settings.core_mask = RKNN_NPU_CORE_0;
  }
  return settings;
}

}  // namespace outcrop
