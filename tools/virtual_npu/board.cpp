#include "virtual_npu/board.h"

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <optional>

#include "base/environment.h"
#include "base/text.h"
#include "kernels/dispatch.h"
#include "npu_sim/address_space.h"

namespace outcrop::virtual_npu {
namespace {

struct Option {
  std::string_view name;
  bool Board::*property;
  bool value;
};

constexpr Option kOptions[] = {
    {"no-iommu", &Board::has_iommu, false},
    {"no-device-tree", &Board::has_device_tree, false},
    {"no-sysfs", &Board::has_sysfs, false},
    {"no-heaps", &Board::has_heaps, false},
    {"no-fences", &Board::has_fences, false},
    {"no-node", &Board::has_node, false},
    {"no-permission", &Board::has_permission, false},
    {"display", &Board::has_display, true},
    {"instant", &Board::is_instant, true},
};

std::string_view variable_or(const char* name, std::string_view fallback) {
  const std::string_view value = environment_variable(name);
  return value.empty() ? fallback : value;
}

Status read_soc(Board& board) {
  const std::string_view name = variable_or("VIRTUAL_NPU_SOC", "rk3588");
  board.soc = find_soc(name);
  board.npu = board.soc == nullptr ? nullptr : find_npu_hardware(board.soc->npu_design);
  if (board.npu == nullptr) {
    return Status::invalid_argument(
        "VIRTUAL_NPU_SOC is '{}'; set it to rk3562, rk3566, rk3568, rk3576, rk3588, rv1103, rv1106 "
        "or rv1126b",
        name);
  }
  board.has_iommu = board.soc->runtime == Runtime::kFull;
  return Status::ok();
}

Status read_driver(Board& board) {
  const std::string_view name =
      variable_or("VIRTUAL_NPU_DRIVER", board.soc->runtime == Runtime::kFull ? "drm" : "misc");
  if (equals_ignoring_case(name, "drm")) {
    board.driver = Driver::kDrm;
  } else if (equals_ignoring_case(name, "misc")) {
    board.driver = Driver::kMisc;
  } else if (equals_ignoring_case(name, "rocket") && board.soc == find_soc("rk3588")) {
    board.driver = Driver::kRocket;
  } else {
    return Status::invalid_argument(
        "VIRTUAL_NPU_DRIVER is '{}'; set it to drm or misc, or for rk3588 to rocket", name);
  }
  return Status::ok();
}

Status read_numbers(Board& board) {
  constexpr int kMebibyteBits = 20;
  const std::string_view version = variable_or("VIRTUAL_NPU_VERSION", "0.9.8");
  std::vector<int> parts;
  for (const std::string_view part : split(version, ".")) {
    parts.push_back(parse_integer(part).value_or(-1));
  }
  const auto fits = [](int part) { return part >= 0 && part < Version::kStep; };
  if (parts.size() != 3 || !std::all_of(parts.begin(), parts.end(), fits)) {
    return Status::invalid_argument("VIRTUAL_NPU_VERSION is '{}'; write it as 0.9.8", version);
  }
  board.version.number = (parts[0] * Version::kStep + parts[1]) * Version::kStep + parts[2];
  const std::string_view size = variable_or("VIRTUAL_NPU_DOMAIN_MB", "4096");
  board.domain_size = int64_t{std::max(parse_integer(size).value_or(0), 0)} << kMebibyteBits;
  if (board.domain_size == 0 || board.domain_size > npu_sim::AddressSpace::kWholeSize) {
    return Status::invalid_argument("VIRTUAL_NPU_DOMAIN_MB is '{}'; set it to 1 to 4096", size);
  }
  return Status::ok();
}

Status read_options(Board& board) {
  for (const std::string_view name : split(environment_variable("VIRTUAL_NPU_OPTIONS"), ", ")) {
    const auto* option = std::find_if(std::begin(kOptions), std::end(kOptions),
                                      [&](const Option& each) { return each.name == name; });
    if (option == std::end(kOptions)) {
      std::string names;
      for (const Option& each : kOptions) {
        names += fmt::format(" {}", each.name);
      }
      return Status::invalid_argument("VIRTUAL_NPU_OPTIONS has '{}'; known are:{}", name, names);
    }
    board.*option->property = option->value;
  }
  return Status::ok();
}

Result<Board> read_board() {
  Board board;
  RETURN_IF_ERROR(read_soc(board));
  RETURN_IF_ERROR(read_driver(board));
  RETURN_IF_ERROR(read_numbers(board));
  RETURN_IF_ERROR(read_options(board));
  ASSIGN_OR_RETURN(board.kernels, kernels::select_kernels(environment_variable("RKNN_ISA")));
  return board;
}

}  // namespace

std::string Board::lower_case_name() const {
  std::string name(soc->name);
  std::transform(name.begin(), name.end(), name.begin(), ::tolower);
  return name;
}

const Board* board() {
  static const std::optional<Board> described = []() -> std::optional<Board> {
    const Result<Board> result = read_board();
    if (!result.is_ok()) {
      complain(0, result.status().message());
      return std::nullopt;
    }
    return result.value();
  }();
  return described ? &*described : nullptr;
}

int complain(int error, std::string_view message) {
  std::fprintf(stderr, "virtual NPU: %s\n", printable(message).c_str());
  return error;
}

}  // namespace outcrop::virtual_npu
