#include "api/ext_devices.h"

#include <algorithm>

#include "api/ext_structs.h"
#include "api/opencl_backend.h"
#include "base/environment.h"
#include "base/text.h"
#include "kernels/dispatch.h"
#include "opencl/device.h"

namespace outcrop {
namespace {

// ---- Listing

constexpr uint32_t kNpuAbilities = RKNN_EXT_CAN_INT8 | RKNN_EXT_CAN_FLOAT16;
constexpr uint32_t kGraphAbilities =
    RKNN_EXT_CAN_RUN_GRAPHS | RKNN_EXT_CAN_FLOAT16 | RKNN_EXT_CAN_FLOAT32;

struct DeviceFacts {
  BackendKind kind;
  rknn_ext_device_type type;
  uint32_t abilities;
  int cores;
  std::string version;
  std::string description;

  rknn_ext_device_info as_info() const {
    rknn_ext_device_info info{};
    copy_terminated(name_of(kind), info.name);
    info.type = type;
    info.abilities = abilities;
    info.cores = static_cast<uint32_t>(cores);
    copy_terminated(printable(version), info.version);
    copy_terminated(printable(description), info.description);
    return info;
  }
};

std::optional<DeviceFacts> find_npu() {
  const npu_driver::Survey machine = npu_driver::Survey::take();
  const SocInfo* soc =
      machine.soc != nullptr ? machine.soc : find_soc(environment_variable("RKNN_SOC"));
  if (!machine.node) {
    return std::nullopt;
  }
  DeviceFacts facts = {BackendKind::kNpu,
                       RKNN_EXT_DEVICE_NPU,
                       kNpuAbilities,
                       1,
                       machine.node->drm_version,
                       std::string(name_of(machine.node->driver))};
  if (soc != nullptr) {
    const auto device = npu_driver::open_device(machine, *soc);
    facts.version = device.is_ok() ? device.value()->traits().driver_version : facts.version;
    facts.cores = soc->npu_cores;
    facts.description = fmt::format("{}, through {}", soc->name, facts.description);
  }
  return facts;
}

std::optional<DeviceFacts> find_gpu() {
  const Result<std::shared_ptr<opencl::Device>> opened = opencl::Device::open_default();
  if (!opened.is_ok()) {
    return std::nullopt;
  }
  const opencl::Device& device = *opened.value();
  const Result<cl_uint> units = opencl::query<cl_uint>(opencl::api().clGetDeviceInfo, device.id(),
                                                       CL_DEVICE_MAX_COMPUTE_UNITS);
  return DeviceFacts{
      BackendKind::kOpenCl,
      RKNN_EXT_DEVICE_GPU,
      kGraphAbilities | RKNN_EXT_CAN_USE_QUEUE | (device.is_gpu() ? 0 : RKNN_EXT_CAN_ONLY_MIMIC),
      units.is_ok() ? static_cast<int>(units.value()) : 1,
      device.version(),
      device.name()};
}

// A GPU is slow to start a run, but spares the CPU and does more with each watt.
int rank_of(const rknn_ext_device_info& device, rknn_ext_preference preference) {
  enum Rank { kNpu, kFavouredGpu, kCpu, kGpu, kMimic };
  if ((device.abilities & RKNN_EXT_CAN_ONLY_MIMIC) != 0) {
    return kMimic;
  }
  if (device.type == RKNN_EXT_DEVICE_GPU) {
    return preference >= RKNN_EXT_PREFER_THROUGHPUT ? kFavouredGpu : kGpu;
  }
  return device.type == RKNN_EXT_DEVICE_NPU ? kNpu : kCpu;
}

// ---- Choosing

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
        "`devices` is '{}'; name one or more, but not both npu and "
        "simulator",
        names);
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

Result<std::vector<rknn_ext_device_info>> list_devices(const rknn_ext_device_filter& filter) {
  ASSIGN_OR_RETURN(const auto type, read_enum(filter.type, RKNN_EXT_DEVICE_NPU, "type"));
  ASSIGN_OR_RETURN(const auto preference,
                   read_enum(filter.preference, RKNN_EXT_PREFER_LOW_POWER, "preference"));
  ASSIGN_OR_RETURN(const kernels::Kernels* kernels,
                   kernels::select_kernels(environment_variable("RKNN_ISA")));
  ASSIGN_OR_RETURN(const int threads, wanted_thread_count());
  const auto is_wanted = [type](rknn_ext_device_type own) {
    return type == RKNN_EXT_DEVICE_ANY || type == own;
  };
  const std::optional<DeviceFacts> all[] = {
      is_wanted(RKNN_EXT_DEVICE_NPU) ? find_npu() : std::nullopt,
      DeviceFacts{BackendKind::kEmulator, RKNN_EXT_DEVICE_CPU, kGraphAbilities | RKNN_EXT_CAN_INT8,
                  threads, OUTCROP_VERSION, fmt::format("the CPU, with {} kernels", kernels->name)},
      is_wanted(RKNN_EXT_DEVICE_GPU) ? find_gpu() : std::nullopt,
      DeviceFacts{BackendKind::kSimulator, RKNN_EXT_DEVICE_NPU,
                  kNpuAbilities | RKNN_EXT_CAN_ONLY_MIMIC, 1, OUTCROP_VERSION,
                  "a model of the NPU's registers, on the CPU"},
  };
  std::vector<rknn_ext_device_info> devices;
  for (const std::optional<DeviceFacts>& facts : all) {
    if (facts && is_wanted(facts->type) && (filter.abilities & ~facts->abilities) == 0) {
      devices.push_back(facts->as_info());
    }
  }
  std::stable_sort(devices.begin(), devices.end(), [&](const auto& left, const auto& right) {
    return rank_of(left, preference) < rank_of(right, preference);
  });
  return devices;
}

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
