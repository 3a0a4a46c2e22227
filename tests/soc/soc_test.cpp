#include "soc/soc.h"

#include <catch2/catch.hpp>

#include "soc/availability.h"
#include "soc/core_mask.h"

namespace outcrop::test {
namespace {

using namespace std::string_view_literals;

template <typename Predicate>
std::string socs_where(Predicate holds) {
  std::string names;
  for (const SocInfo* soc : all_socs()) {
    names += holds(*soc).is_ok() ? std::string(soc->name) + ' ' : "";
  }
  return names;
}

std::string socs_with(std::string_view function) {
  return socs_where([&](const SocInfo& soc) { return check_function(soc, function); });
}

std::string socs_with(int query) {
  return socs_where([&](const SocInfo& soc) { return check_query(soc, query); });
}

}  // namespace

TEST_CASE("a SoC is found by the name of any variant") {
  CHECK(find_soc("rk3588s")->name == "RK3588");
  CHECK(find_soc("rk3582")->name == "RK3588");
  CHECK(find_soc("Rk3568B2")->name == "RK3568");
  CHECK(find_soc("rv1106g3")->name == "RV1106");
  CHECK(find_soc("rv1106b")->name == "RV1106B");
  CHECK(find_soc("rv1126") == nullptr);
  CHECK(find_soc("rk35881") == nullptr);
  CHECK(find_soc("") == nullptr);
}

TEST_CASE("the board is found in a device tree's list") {
  CHECK(find_soc_in_compatible("rockchip,evb\0rockchip,rk3576\0"sv)->name == "RK3576");
  CHECK(find_soc_in_compatible("pine64,rockpro64\0rockchip,rk3399\0"sv) == nullptr);
}

TEST_CASE("a file's NPU design outranks its SoC's name") {
  CHECK(find_target_soc("rk3568", "RKNPU lite").value()->name == "RK3568");
  CHECK(find_target_soc("rk3566", "RKNPU v2").value()->name == "RK3588");
  CHECK(find_target_soc("rk2118", "RKNPU new").value()->name == "RK2118");
  CHECK(find_target_soc("rk9999", "").status().code() == RKNN_ERR_TARGET_PLATFORM_UNMATCH);
}

TEST_CASE("functions and queries are available as the vendor's tables say") {
  const std::string full = "RK3562 RK3566 RK3568 RK3576 RK3588 RV1126B ";
  const std::string mini = "RV1103 RV1106 RV1103B RV1106B ";
  const std::string all = full + mini + "RK2118 ";
  CHECK(socs_with("rknn_run") == all);
  CHECK(socs_with("rknn_set_io_mem") == all);
  CHECK(socs_with("rknn_inputs_set") == full);
  CHECK(socs_with("rknn_matmul_create") == full);
  CHECK(socs_with("rknn_create_mem_from_fd") == full + mini);
  CHECK(socs_with("rknn_set_core_mask") == "RK3576 RK3588 ");
  CHECK(socs_with(RKNN_QUERY_MEM_SIZE) == all);
  CHECK(socs_with(RKNN_QUERY_PERF_RUN) == full);
  CHECK(socs_with(RKNN_QUERY_DEVICE_MEM_INFO) == mini + "RK2118 ");
}

TEST_CASE("a core mask needs its cores") {
  const auto masks_of = [](std::string_view name) {
    std::vector<int> masks;
    for (const int mask : {-1, 0, 1, 2, 3, 4, 5, 6, 7, 8, 0xffff}) {
      if (resolve_core_mask(*find_soc(name), mask, 0).is_ok()) {
        masks.push_back(mask);
      }
    }
    return masks;
  };
  CHECK(masks_of("rk3588") == std::vector{0, 1, 2, 3, 4, 7, 0xffff});
  CHECK(masks_of("rk3576") == std::vector{0, 1, 2, 3, 0xffff});
}

}  // namespace outcrop::test
