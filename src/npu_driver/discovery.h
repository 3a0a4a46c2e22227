// Finding the NPU of this machine.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "npu_driver/device.h"
#include "soc/soc.h"

namespace outcrop::npu_driver {

enum class Driver { kRknpuDrm, kRknpuMisc, kRocket };

// Such as "rknpu (DRM)".
std::string_view name_of(Driver driver);

struct DeviceNode {
  std::string path;
  Driver driver = Driver::kRknpuDrm;
  std::string drm_version;
  std::optional<uint32_t> hardware_version;
};

// What a look at /dev and /sys shows.
struct Survey {
  struct Refusal {
    std::string path;
    int error = 0;
    bool is_known_npu = false;  // Otherwise it might be the NPU's, or a GPU's.
  };

  std::optional<DeviceNode> node;
  std::vector<Refusal> refusals;
  std::set<std::string> other_drivers;  // Of the nodes that are not the NPU's.
  // Null on a PC, and in a container that hides a SoC whose hardware version is not known.
  const SocInfo* soc = nullptr;
  std::string_view soc_source;  // Such as "device tree".
  bool is_npu_in_sysfs = false;

  static Survey take();

  // Then a model is meant for the NPU, even if that cannot be opened.
  bool is_board() const;
  // Ok, or why there is no node, with the cure.
  Status check_node() const;
};

// The process has one, as long as anything uses it.
Result<std::shared_ptr<Device>> open_device(const Survey& survey, const SocInfo& soc);

}  // namespace outcrop::npu_driver
