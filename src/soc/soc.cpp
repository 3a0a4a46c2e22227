#include "soc/soc.h"

#include <algorithm>
#include <cctype>

#include "base/file.h"
#include "base/text.h"

namespace outcrop {
namespace {

// clang-format off
constexpr SocInfo kSocs[] = {
    //                                                         pads   pads
    // name     NPU design    cores  atom  runtime             NHWC   surfaces
    {"RK3562",  "RKNPU t4",   1,     16,   Runtime::kFull,     false, true},
    {"RK3566",  "RKNPU lite", 1,     8,    Runtime::kFull,     true,  true},
    {"RK3568",  "RKNPU lite", 1,     8,    Runtime::kFull,     true,  true},
    {"RK3576",  "RKNPU f2",   2,     16,   Runtime::kFull,     false, false},
    {"RK3588",  "RKNPU v2",   3,     16,   Runtime::kFull,     false, true},
    {"RV1126B", "RKNPU f3",   1,     16,   Runtime::kFull,     false, false},
    {"RV1103",  "RKNPU t3",   1,     16,   Runtime::kMini,     false, true},
    {"RV1106",  "RKNPU t3",   1,     16,   Runtime::kMini,     false, true},
    {"RV1103B", "RKNPU w1",   1,     8,    Runtime::kMini,     false, true},
    {"RV1106B", "RKNPU w1",   1,     8,    Runtime::kMini,     false, true},
    {"RK2118",  "",           1,     8,    Runtime::kFirmware, false, true},
};
// clang-format on

// An RK3588 with units fused off.
constexpr std::string_view kRk3588Parts[] = {"RK3582", "RK3583"};

bool is_variant_of(std::string_view name, std::string_view base) {
  if (!equals_ignoring_case(name.substr(0, base.size()), base)) {
    return false;
  }
  return name.size() == base.size() || std::isalpha(static_cast<uint8_t>(name[base.size()])) != 0;
}

}  // namespace

std::vector<const SocInfo*> all_socs() {
  std::vector<const SocInfo*> socs;
  for (const SocInfo& soc : kSocs) {
    socs.push_back(&soc);
  }
  return socs;
}

std::string soc_names() {
  std::string names;
  for (const SocInfo& soc : kSocs) {
    names += fmt::format("{}{}", names.empty() ? "" : ", ", soc.name);
  }
  return names;
}

const SocInfo* find_soc(std::string_view name) {
  for (const std::string_view part : kRk3588Parts) {
    name = is_variant_of(name, part) ? "RK3588" : name;
  }
  // The longest name wins: RV1106B is another chip, not a variant of RV1106.
  const SocInfo* found = nullptr;
  for (const SocInfo& soc : kSocs) {
    if (is_variant_of(name, soc.name) &&
        (found == nullptr || soc.name.size() > found->name.size())) {
      found = &soc;
    }
  }
  return found;
}

Result<const SocInfo*> find_target_soc(std::string_view soc_name, std::string_view npu_design) {
  const SocInfo* named = find_soc(soc_name);
  if (named != nullptr && named->npu_design == npu_design) {
    return named;
  }
  for (const SocInfo& soc : kSocs) {
    if (!npu_design.empty() && soc.npu_design == npu_design) {
      return &soc;
    }
  }
  if (named != nullptr) {
    return named;
  }
  return Status::error(RKNN_ERR_TARGET_PLATFORM_UNMATCH,
                       "the model is for the unknown SoC '{}' with the NPU '{}'; known are {}",
                       soc_name, npu_design, soc_names());
}

bool takes_same_models(const SocInfo& left, const SocInfo& right) {
  return left.npu_design == right.npu_design;
}

// From the end, since a board's own entry may name another SoC than it has.
const SocInfo* find_soc_in_compatible(std::string_view compatible) {
  constexpr std::string_view kVendor = "rockchip,";
  constexpr std::string_view kNameEnds("-\n\0", 3);
  while (compatible.rfind(kVendor) != std::string_view::npos) {
    const size_t start = compatible.rfind(kVendor);
    const std::string_view entry = compatible.substr(start + kVendor.size());
    if (const SocInfo* soc = find_soc(entry.substr(0, entry.find_first_of(kNameEnds)))) {
      return soc;
    }
    compatible = compatible.substr(0, start);
  }
  return nullptr;
}

const SocInfo* detect_board() {
  const std::string compatible = read_system_file("/proc/device-tree/compatible");
  return find_soc_in_compatible(compatible.empty()
                                    ? read_system_file("/sys/firmware/devicetree/base/compatible")
                                    : compatible);
}

}  // namespace outcrop
