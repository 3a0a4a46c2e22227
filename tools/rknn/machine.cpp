#include "rknn/machine.h"

#include <sys/utsname.h>

#include <algorithm>

#include "base/file.h"
#include "base/version.h"
#include "rknn.hpp"

namespace outcrop::tool {
namespace {

void describe_driver(const npu_driver::Survey& survey, Json& document, Json& problems) {
  if (!survey.node) {
    problems.push_back({{"problem", survey.check_node().message()}});
    return;
  }
  document["node"] = survey.node->path;
  document["driver"] = name_of(survey.node->driver);
  if (survey.node->hardware_version) {
    document["hardware_version"] = fmt::format("{:#010x}", *survey.node->hardware_version);
  }
  if (survey.soc == nullptr) {
    problems.push_back({{"problem",
                         "the SoC is hidden, so a model for another one may not be refused; set "
                         "RKNN_SOC, or let the container see /sys"}});
  }
  // Any SoC will do for these questions.
  const auto device =
      open_device(survey, survey.soc != nullptr ? *survey.soc : *all_socs().front());
  if (!device.is_ok()) {
    problems.push_back({{"problem", device.status().message()}});
    return;
  }
  document["driver_version"] = device.value()->traits().driver_version;
  document["address_spaces"] = device.value()->traits().domains;
  document["sram_bytes"] = device.value()->sram_sizes().total;
}

Json describe_heaps(bool is_board, Json& problems) {
  const std::vector<mem::HeapState> heaps = mem::probe_heaps();
  Json rows = Json::array();
  for (const auto& [path, error] : heaps) {
    rows.push_back({{"path", path}, {"state", error == 0 ? "ok" : errno_text(error)}});
  }
  const auto is_open = [](const mem::HeapState& heap) { return heap.error == 0; };
  if (is_board && std::none_of(heaps.begin(), heaps.end(), is_open)) {
    problems.push_back(
        {{"problem",
          "no dma-buf heap can be opened. rknn_create_mem does without, but a camera "
          "or the RGA may not; give the user access to /dev/dma_heap, or pass it "
          "with --device"}});
  }
  return rows;
}

Json describe_devices() {
  Json rows = Json::array();
  for (const rknn_ext_device_info& device : ::rknn::devices()) {
    rows.push_back(
        {{"name", device.name}, {"cores", device.cores}, {"description", device.description}});
  }
  return rows;
}

}  // namespace

Json describe_machine(const npu_driver::Survey& survey) {
  utsname system{};
  ::uname(&system);
  Json document = {{"runtime", kVersionText},
                   {"kernel", fmt::format("{} {}", system.release, system.machine)},
                   {"default_backend", survey.is_board() ? "npu" : "emulator"},
                   {"soc", survey.soc != nullptr ? survey.soc->name : "unknown"}};
  if (survey.soc != nullptr) {
    document["soc_found_by"] = survey.soc_source;
    document["cores"] = survey.soc->npu_cores;
  }
  Json problems = Json::array();
  describe_driver(survey, document, problems);
  document["devices"] = describe_devices();
  document["heaps"] = describe_heaps(survey.is_board(), problems);
  document["problems"] = problems;
  return document;
}

}  // namespace outcrop::tool
