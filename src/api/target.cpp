#include "api/target.h"

#include <mutex>

#include "base/environment.h"
#include "base/log.h"
#include "base/text.h"

namespace outcrop {
namespace {

constexpr std::pair<std::string_view, BackendKind> kBackends[] = {
    {"npu", BackendKind::kNpu},
    {"emulator", BackendKind::kEmulator},
    {"simulator", BackendKind::kSimulator},
    {"opencl", BackendKind::kOpenCl},
};

Status check_match(const SocInfo& compiled, const SocInfo* actual, std::string_view source) {
  if (actual != nullptr && !takes_same_models(*actual, compiled)) {
    return Status::error(RKNN_ERR_TARGET_PLATFORM_UNMATCH,
                         "the model was compiled for {}, but {} is {}; convert it with that "
                         "target_platform",
                         compiled.name, source, actual->name);
  }
  return Status::ok();
}

// A container can hide the SoC's name, and the hardware versions of some SoCs are not known.
Status check_unnamed_npu(const SocInfo& compiled) {
  const NpuHardware* npu = find_npu_hardware(compiled.npu_design);
  if (npu != nullptr && npu->version) {
    return Status::error(RKNN_ERR_TARGET_PLATFORM_UNMATCH,
                         "the model was compiled for {}, but this NPU reports another hardware "
                         "version; convert it for this board, or name the board in RKNN_SOC",
                         compiled.name);
  }
  log(LogLevel::kWarning, "the SoC is hidden, and taken to be the model's {}; set RKNN_SOC",
      compiled.name);
  return Status::ok();
}

// Only a look that was not clear is taken again: a node may appear, or become usable.
npu_driver::Survey survey_once() {
  static std::mutex mutex;
  // Never destroyed: programs make memory from their own static destructors.
  static auto& kept = *new std::optional<npu_driver::Survey>;
  const std::lock_guard lock(mutex);
  if (kept) {
    return *kept;
  }
  npu_driver::Survey survey = npu_driver::Survey::take();
  if (!survey.is_board() || (survey.node && survey.soc != nullptr)) {
    kept = survey;
  }
  return survey;
}

Host describe_host(std::string_view backend, npu_driver::Survey (*take_survey)()) {
  Host host = {{}, std::string(backend), std::string(environment_variable("RKNN_SOC"))};
  if (find_backend(backend).value_or(BackendKind::kNpu) == BackendKind::kNpu) {
    host.machine = take_survey();
  } else {
    host.machine.soc = detect_board();
  }
  return host;
}

}  // namespace

std::string_view name_of(BackendKind kind) {
  const auto* row = std::find_if(std::begin(kBackends), std::end(kBackends),
                                 [&](const auto& each) { return each.second == kind; });
  return row->first;
}

std::optional<BackendKind> find_backend(std::string_view name) {
  for (const auto& [own_name, kind] : kBackends) {
    if (equals_ignoring_case(name, own_name)) {
      return kind;
    }
  }
  return std::nullopt;
}

Host Host::detect() { return detect(environment_variable("RKNN_BACKEND")); }

Host Host::detect(std::string_view backend) {
  return describe_host(backend, npu_driver::Survey::take);
}

Host Host::detect_quickly() {
  return describe_host(environment_variable("RKNN_BACKEND"), survey_once);
}

Result<BackendKind> Host::wanted_backend() const {
  if (backend.empty() || equals_ignoring_case(backend, "auto")) {
    return machine.is_board() ? BackendKind::kNpu : BackendKind::kEmulator;
  }
  if (const std::optional<BackendKind> kind = find_backend(backend)) {
    return *kind;
  }
  return Status::invalid_argument(
      "RKNN_BACKEND is '{}'; unset it, or set it to auto, npu, emulator, simulator or opencl",
      backend);
}

Result<const SocInfo*> Host::named_soc() const {
  const SocInfo* named = find_soc(soc);
  if (named == nullptr && !soc.empty()) {
    return Status::invalid_argument("RKNN_SOC is '{}'; unset it, or set it to one of: {}", soc,
                                    soc_names());
  }
  return named;
}

Result<Target> choose_target(const Host& host, const ModelInfo& model) {
  ASSIGN_OR_RETURN(const SocInfo* compiled, find_target_soc(model.soc, model.npu_design));
  ASSIGN_OR_RETURN(const SocInfo* named, host.named_soc());
  if (model.format == ModelFormat::kRknn) {
    RETURN_IF_ERROR(check_match(*compiled, named, "RKNN_SOC"));
  }
  ASSIGN_OR_RETURN(const BackendKind backend, host.wanted_backend());
  if (model.is_emulator_only()) {
    const bool runs_graphs = backend == BackendKind::kEmulator || backend == BackendKind::kOpenCl;
    if (!runs_graphs && model.format != ModelFormat::kProcessor) {
      // Shown at every log level, or its speed would pass for the NPU's.
      write_log_line(LogLevel::kWarning,
                     "this model holds no NPU commands, so it runs on the CPU emulator");
    }
    return Target{named != nullptr ? named : compiled,
                  runs_graphs ? backend : BackendKind::kEmulator};
  }
  const SocInfo* board = host.machine.soc;
  if (named == nullptr || backend == BackendKind::kNpu) {
    RETURN_IF_ERROR(check_match(*compiled, board, "this board"));
  }
  if (backend == BackendKind::kNpu && host.machine.node && board == nullptr && named == nullptr) {
    RETURN_IF_ERROR(check_unnamed_npu(*compiled));
  }
  return Target{named != nullptr ? named : board != nullptr ? board : compiled, backend};
}

}  // namespace outcrop
