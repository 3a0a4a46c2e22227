// The board that the environment describes. docs/virtual-npu.md lists the variables.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "kernels/kernels.h"
#include "soc/npu_hardware.h"
#include "soc/soc.h"

namespace outcrop::virtual_npu {

enum class Driver { kDrm, kMisc, kRocket };

// 908 is 0.9.8.
struct Version {
  static constexpr int kStep = 100;

  int number = 0;

  int major_part() const { return number / kStep / kStep; }
  int minor_part() const { return number / kStep % kStep; }
  int patch_part() const { return number % kStep; }
};

struct Board {
  const SocInfo* soc = nullptr;
  const NpuHardware* npu = nullptr;
  const kernels::Kernels* kernels = nullptr;
  Driver driver = Driver::kDrm;
  Version version;
  int64_t domain_size = 0;

  bool has_iommu = true;
  bool has_device_tree = true;
  bool has_sysfs = true;
  bool has_heaps = true;
  bool has_fences = true;
  bool has_node = true;
  bool has_permission = true;
  bool has_display = false;  // It takes the first DRM nodes.
  bool is_instant = false;   // Jobs and syncs are checked, but do nothing.

  std::string lower_case_name() const;
};

// Null, after one complaint, if a variable is wrong.
const Board* board();

// What a real kernel would leave unsaid, or say in dmesg. The result is `error`.
int complain(int error, std::string_view message);

}  // namespace outcrop::virtual_npu
