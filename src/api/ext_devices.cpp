#include "api/ext_devices.h"

#include <algorithm>

#include "api/ext_structs.h"
#include "api/target.h"
#include "base/environment.h"
#include "base/text.h"
#include "kernels/dispatch.h"
#include "npu_driver/device.h"
#include "opencl/device.h"

namespace outcrop {
namespace {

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

}  // namespace outcrop
