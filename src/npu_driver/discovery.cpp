#include "npu_driver/discovery.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "base/file.h"
#include "base/text.h"
#include "npu_driver/devices/drm.h"
#include "npu_driver/devices/rknpu.h"
#include "npu_driver/devices/rocket.h"

namespace outcrop::npu_driver {
namespace {

constexpr const char* kMiscPath = "/dev/rknpu";
constexpr std::string_view kVendorDriver = "rknpu";
constexpr std::string_view kMainlineDriver = "rocket";
constexpr std::string_view kMainlineSoc = "RK3588";

struct NodeFamily {
  std::string_view folder;
  std::string_view sysfs_class;
  std::string_view stem;
  int first_number;
};

// A render node comes first, since it needs the fewest rights.
constexpr NodeFamily kFamilies[] = {
    {"dri", "drm", "renderD", 128},
    {"accel", "accel", "accel", 0},
    {"dri", "drm", "card", 0},
};
constexpr int kNodesPerFamily = 16;

UniqueFd open_node(const std::string& path) {
  return UniqueFd(::open(path.c_str(), O_RDWR | O_CLOEXEC));
}

std::string_view driver_in(std::string_view uevent) {
  constexpr std::string_view kKey = "DRIVER=";
  const size_t start = uevent.find(kKey);
  if (start == std::string_view::npos) {
    return {};
  }
  uevent.remove_prefix(start + kKey.size());
  return uevent.substr(0, uevent.find('\n'));
}

void note_soc(const SocInfo* soc, std::string_view source, Survey& survey) {
  if (survey.soc == nullptr && soc != nullptr) {
    survey.soc = soc;
    survey.soc_source = source;
  }
}

void note_refusal(const std::string& path, bool is_known_npu, Survey& survey) {
  if (errno != ENOENT && errno != ENOTDIR) {
    survey.refusals.push_back({path, errno, is_known_npu});
  }
}

void note_rknpu(const std::string& path, Driver driver, UniqueFd fd, Survey& survey) {
  const RknpuNode node(std::move(fd), driver == Driver::kRknpuDrm);
  survey.node = {path, driver, "", node.act(rknpu::Action::kGetHardwareVersion)};
}

// Opening a GPU's node can wake it, so sysfs is asked first. A container may lack that.
void try_drm_node(const NodeFamily& family, int number, Survey& survey) {
  const std::string name = fmt::format("{}{}", family.stem, number);
  const std::string sysfs = fmt::format("/sys/class/{}/{}/device/", family.sysfs_class, name);
  const std::string uevent = read_system_file((sysfs + "uevent").c_str());
  const std::string_view driver = driver_in(uevent);
  const bool is_known_npu =
      equals_ignoring_case(driver, kVendorDriver) || driver == kMainlineDriver;
  if (is_known_npu) {
    survey.is_npu_in_sysfs = true;
    const std::string compatible = read_system_file((sysfs + "of_node/compatible").c_str());
    note_soc(find_soc_in_compatible(uevent + compatible), "sysfs", survey);
  } else if (!driver.empty()) {
    survey.other_drivers.emplace(driver);
    return;
  }
  const std::string path = fmt::format("/dev/{}/{}", family.folder, name);
  UniqueFd fd = open_node(path);
  if (!fd.is_valid()) {
    note_refusal(path, is_known_npu, survey);
    return;
  }
  const drm::DriverName answer = drm::driver_name(fd.get()).value_or(drm::DriverName{});
  if (answer.name == kVendorDriver) {
    note_rknpu(path, Driver::kRknpuDrm, std::move(fd), survey);
  } else if (answer.name == kMainlineDriver) {
    survey.node = {path, Driver::kRocket, answer.version, std::nullopt};
    note_soc(find_soc(kMainlineSoc), "driver", survey);
  } else if (!answer.name.empty()) {
    survey.other_drivers.insert(answer.name);
  }
}

const SocInfo* soc_with_hardware_version(uint32_t version) {
  for (const SocInfo* soc : all_socs()) {
    const NpuHardware* npu = find_npu_hardware(soc->npu_design);
    if (npu != nullptr && npu->version == version) {
      return soc;
    }
  }
  return nullptr;
}

Status refusal_error(const Survey::Refusal& refusal) {
  // The kernel says so before it looks at the path, so a PC gets this answer too.
  if (refusal.error == EMFILE || refusal.error == ENFILE) {
    return Status::error(RKNN_ERR_DEVICE_UNAVAILABLE,
                         "cannot look for the NPU: {}; close some, or raise `ulimit -n`",
                         errno_text(refusal.error));
  }
  const std::string_view cure =
      refusal.error == EACCES
          ? "add the user to the group that owns it, as a rule 'render' or 'video'"
      : refusal.error == EPERM ? "in a container, pass the node with --device, not as a volume"
                               : "see dmesg";
  return Status::error(RKNN_ERR_DEVICE_UNAVAILABLE, "cannot open {}, {} the NPU's node: {}; {}",
                       refusal.path, refusal.is_known_npu ? "which is" : "which may be",
                       errno_text(refusal.error), cure);
}

}  // namespace

std::string_view name_of(Driver driver) {
  switch (driver) {
    case Driver::kRknpuDrm: return "rknpu (DRM)";
    case Driver::kRknpuMisc: return "rknpu (misc)";
    default: return kMainlineDriver;
  }
}

Survey Survey::take() {
  Survey survey;
  note_soc(detect_board(), "device tree", survey);
  if (UniqueFd fd = open_node(kMiscPath); fd.is_valid()) {
    note_rknpu(kMiscPath, Driver::kRknpuMisc, std::move(fd), survey);
    const std::string uevent = read_system_file("/sys/class/misc/rknpu/device/uevent");
    note_soc(find_soc_in_compatible(uevent), "sysfs", survey);
  } else {
    note_refusal(kMiscPath, true, survey);
  }
  for (const NodeFamily& family : kFamilies) {
    for (int index = 0; index < kNodesPerFamily && !survey.node; ++index) {
      try_drm_node(family, family.first_number + index, survey);
    }
  }
  if (survey.node && survey.node->hardware_version) {
    note_soc(soc_with_hardware_version(*survey.node->hardware_version), "hardware version", survey);
  }
  return survey;
}

bool Survey::is_board() const {
  return node || soc != nullptr || is_npu_in_sysfs ||
         std::any_of(refusals.begin(), refusals.end(),
                     [](const Refusal& refusal) { return refusal.is_known_npu; });
}

Status Survey::check_node() const {
  if (node) {
    return Status::ok();
  }
  const auto known = std::find_if(refusals.begin(), refusals.end(),
                                  [](const Refusal& refusal) { return refusal.is_known_npu; });
  if (!refusals.empty()) {
    return refusal_error(known != refusals.end() ? *known : refusals.front());
  }
  const std::string_view cure =
      is_npu_in_sysfs ? "the kernel has the driver, so in a container pass --device /dev/dri"
      : soc != nullptr
          ? "load the rknpu or rocket driver, or in a container pass its node with --device"
          : "this is no Rockchip board, or a container without --device";
  const std::string found =
      other_drivers.empty()
          ? "there is no node of an NPU at /dev/rknpu, /dev/dri or /dev/accel"
          : fmt::format("/dev has only nodes of other drivers than the NPU's ({})",
                        fmt::join(other_drivers, ", "));
  return Status::error(RKNN_ERR_DEVICE_UNAVAILABLE,
                       "{}: {}; or set RKNN_BACKEND=emulator to run on the CPU", found, cure);
}

Result<std::shared_ptr<Device>> open_device(const Survey& survey, const SocInfo& soc) {
  static std::mutex mutex;
  // Never destroyed: programs load models from their own static destructors.
  static auto& known = *new std::weak_ptr<Device>;
  const std::lock_guard lock(mutex);
  if (!survey.node) {
    return survey.check_node();
  }
  std::shared_ptr<Device> device = known.lock();
  if (device) {
    return device;
  }
  const DeviceNode& node = *survey.node;
  UniqueFd fd = open_node(node.path);
  if (!fd.is_valid()) {
    return refusal_error({node.path, errno, true});
  }
  if (node.driver == Driver::kRocket) {
    device = open_rocket(std::move(fd), node.path, node.drm_version);
  } else {
    RknpuNode opened(std::move(fd), node.driver == Driver::kRknpuDrm);
    ASSIGN_OR_RETURN(device, open_rknpu(std::move(opened), soc.npu_cores));
  }
  known = device;
  return device;
}

}  // namespace outcrop::npu_driver
