#include "api/target.h"

#include "base/environment.h"
#include "base/log.h"
#include "base/text.h"

namespace outcrop {
namespace {

Status check_backend(const Host& host, const ModelInfo& model) {
  const auto is = [&](std::string_view name) { return equals_ignoring_case(host.backend, name); };
  const bool is_automatic = host.backend.empty() || is("auto");
  if (!is_automatic && !is("emulator") && !is("npu") && !is("simulator")) {
    return Status::invalid_argument(
        "RKNN_BACKEND is '{}'; unset it, or set it to auto, npu, emulator or simulator",
        host.backend);
  }
  if (is("emulator") || (is_automatic && host.board == nullptr)) {
    return Status::ok();
  }
  if (model.is_emulator_only()) {
    // Shown at every log level, or its speed would pass for the NPU's.
    write_log_line(LogLevel::kWarning,
                   "this model holds no NPU commands, so it runs on the CPU emulator");
    return Status::ok();
  }
  // A board never falls back by itself to a CPU that is many times slower.
  return Status::error(RKNN_ERR_DEVICE_UNAVAILABLE,
                       "the {} backend is not implemented in this release; set "
                       "RKNN_BACKEND=emulator to run on the CPU",
                       is_automatic ? "npu" : host.backend);
}

}  // namespace

Host Host::detect() {
  return {detect_board(), std::string(environment_variable("RKNN_BACKEND")),
          std::string(environment_variable("RKNN_SOC"))};
}

Result<const SocInfo*> choose_target(const Host& host, const ModelInfo& model) {
  ASSIGN_OR_RETURN(const SocInfo* compiled, find_target_soc(model.soc, model.npu_design));
  const SocInfo* soc = host.board == nullptr || model.is_emulator_only() ? compiled : host.board;
  if (!host.soc.empty()) {
    soc = find_soc(host.soc);
    if (soc == nullptr) {
      return Status::invalid_argument("RKNN_SOC is '{}'; unset it, or set it to one of: {}",
                                      host.soc, soc_names());
    }
  }
  if (model.format == ModelFormat::kRknn && !takes_same_models(*soc, *compiled)) {
    return Status::error(RKNN_ERR_TARGET_PLATFORM_UNMATCH,
                         "the model was compiled for {}, but {} is {}; convert it with that "
                         "target_platform",
                         compiled->name, host.soc.empty() ? "this board" : "RKNN_SOC", soc->name);
  }
  RETURN_IF_ERROR(check_backend(host, model));
  return soc;
}

}  // namespace outcrop
