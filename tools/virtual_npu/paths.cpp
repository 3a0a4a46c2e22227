#include "virtual_npu/paths.h"

#include <filesystem>
#include <fstream>
#include <map>

#include "base/text.h"
#include "virtual_npu/drm_file.h"
#include "virtual_npu/heap.h"
#include "virtual_npu/rknpu.h"
#include "virtual_npu/rocket.h"

namespace outcrop::virtual_npu {
namespace {

using Entries = std::map<std::string, Entry, std::less<>>;
using Opener = std::function<std::shared_ptr<OpenFile>()>;

constexpr std::string_view kDisplayDriver = "rockchip-drm";

constexpr std::string_view kOurPaths[] = {
    "/dev/rknpu",
    "/dev/dri",
    "/dev/accel",
    "/dev/dma_heap",
    "/dev/rk_dma_heap",
    "/dev/udmabuf",
    "/proc/device-tree",
    "/proc/rknpu",
    "/sys/firmware/devicetree",
    "/sys/class/drm",
    "/sys/class/accel",
    "/sys/class/misc/rknpu",
    "/sys/kernel/debug/rknpu",
};

bool is_ours(std::string_view path) {
  return std::any_of(std::begin(kOurPaths), std::end(kOurPaths), [&](std::string_view ours) {
    return starts_with(path, ours) && (path.size() == ours.size() || path[ours.size()] == '/');
  });
}

void add(Entries& entries, std::string path, Entry entry) {
  entries[path] = std::move(entry);
  for (path.resize(path.rfind('/')); is_ours(path); path.resize(path.rfind('/'))) {
    entries[path].kind = Entry::Kind::kFolder;
  }
}

void add_text(Entries& entries, const std::string& path, std::string text) {
  add(entries, path, {Entry::Kind::kText, {}, std::move(text)});
}

struct Device {
  std::string_view driver;
  std::string compatible;
  Opener open;
};

// `path` is such as /dev/dri/card0.
void add_device(Entries& entries, const std::string& path, std::string_view sysfs_class,
                const Device& device) {
  if (board()->has_node || device.driver == kDisplayDriver) {
    add(entries, path, {Entry::Kind::kNode, board()->has_permission ? device.open : Opener(), {}});
  }
  if (board()->has_sysfs) {
    const std::string folder =
        fmt::format("/sys/class/{}{}/device/", sysfs_class, path.substr(path.rfind('/')));
    add_text(entries, folder + "uevent",
             fmt::format("DRIVER={}\nOF_COMPATIBLE_0={}\n", device.driver, device.compatible));
    add_text(entries, folder + "of_node/compatible", device.compatible + '\0');
  }
}

void add_npu(Entries& entries, const Board& board) {
  constexpr int kFirstRenderNode = 128;
  const std::string stem = "rockchip," + board.lower_case_name();
  const Device display = {kDisplayDriver, "rockchip,display-subsystem",
                          [] { return std::make_shared<DrmFile>("rockchip", Version{}); }};
  const Device drm = {"RKNPU", stem + "-rknpu", open_rknpu_drm};
  // It answers at two numbers, since programs have either one written into them.
  for (int number = 0; number < 2; ++number) {
    const bool is_display = number == 0 && board.has_display;
    if (is_display || board.driver == Driver::kDrm) {
      const Device& device = is_display ? display : drm;
      add_device(entries, fmt::format("/dev/dri/card{}", number), "drm", device);
      add_device(entries, fmt::format("/dev/dri/renderD{}", kFirstRenderNode + number), "drm",
                 device);
    }
  }
  if (board.driver == Driver::kRocket) {
    add_device(entries, "/dev/accel/accel0", "accel", {"rocket", stem + "-rknn-core", open_rocket});
    return;
  }
  if (board.driver == Driver::kMisc) {
    add_device(entries, "/dev/rknpu", "misc", {"RKNPU", stem + "-rknpu", open_rknpu_misc});
  }
  const Version version = board.version;
  for (const char* path : {"/sys/kernel/debug/rknpu/version", "/proc/rknpu/version"}) {
    add_text(entries, path,
             fmt::format("RKNPU driver: v{}.{}.{}\n", version.major_part(), version.minor_part(),
                         version.patch_part()));
  }
}

void add_heaps(Entries& entries, const Board& board) {
  const auto add_heap = [&](const char* path, Caching caching) {
    add(entries, path, {Entry::Kind::kNode, [caching] { return open_heap(caching); }, {}});
  };
  if (board.soc->runtime != Runtime::kFull) {
    add_heap("/dev/rk_dma_heap/rk-dma-heap-cma", Caching::kCached);
    return;
  }
  add_heap("/dev/dma_heap/cma", Caching::kCached);
  if (board.has_iommu) {
    add_heap("/dev/dma_heap/system", Caching::kCached);
    add_heap("/dev/dma_heap/system-dma32", Caching::kCached);
    add_heap("/dev/dma_heap/system-uncached", Caching::kUncached);
    add_heap("/dev/dma_heap/system-uncached-dma32", Caching::kUncached);
  }
}

Entries describe(const Board& board) {
  Entries entries;
  add_npu(entries, board);
  if (board.has_heaps) {
    add_heaps(entries, board);
  }
  if (board.has_device_tree) {
    const std::string compatible =
        fmt::format("outcrop,virtual-board{0}rockchip,{1}{0}", '\0', board.lower_case_name());
    add_text(entries, "/proc/device-tree/compatible", compatible);
    add_text(entries, "/sys/firmware/devicetree/base/compatible", compatible);
  }
  return entries;
}

const Entries& entries() {
  // Never destroyed: programs open files while they exit.
  static const Entries& all = *new Entries(board() == nullptr ? Entries() : describe(*board()));
  return all;
}

// Empty files with the names of all entries, in a temporary folder that lasts until the exit.
class Mirror {
 public:
  Mirror() : root_(std::filesystem::temp_directory_path() / "virtual-npu-XXXXXX") {
    if (::mkdtemp(root_.data()) == nullptr) {
      root_.clear();
      return;
    }
    for (const auto& [path, entry] : entries()) {
      std::filesystem::create_directories(std::filesystem::path(root_ + path).parent_path());
      if (entry.kind != Entry::Kind::kFolder) {
        std::ofstream(root_ + path).close();
      }
    }
  }
  Mirror(const Mirror&) = delete;
  Mirror& operator=(const Mirror&) = delete;
  ~Mirror() {
    std::error_code ignored;
    if (!root_.empty() && owner_ == ::getpid()) {
      std::filesystem::remove_all(root_, ignored);
    }
  }

  std::string path_of(const char* path) const { return root_.empty() ? "/" : root_ + path; }

 private:
  std::string root_;
  pid_t owner_ = ::getpid();
};

}  // namespace

const Entry* find_entry(const char* path) {
  std::string_view name = path == nullptr ? "" : path;
  if (!is_ours(name)) {
    return nullptr;
  }
  static const Entry& missing = *new Entry;
  const auto found = entries().find(name.substr(0, name.find_last_not_of('/') + 1));
  return found == entries().end() ? &missing : &found->second;
}

std::string stand_in_for(const char* path, const Entry& entry) {
  switch (entry.kind) {
    case Entry::Kind::kNode: return "/dev/null";
    case Entry::Kind::kText: return "/proc/version";
    case Entry::Kind::kFolder: {
      static const Mirror mirror;
      return mirror.path_of(path);
    }
    default: return "";
  }
}

}  // namespace outcrop::virtual_npu
