// Which SoC a model runs as, and on which backend.
#pragma once

#include <optional>
#include <string>

#include "base/status.h"
#include "model/model_file.h"
#include "npu_driver/discovery.h"
#include "soc/soc.h"

namespace outcrop {

enum class BackendKind { kEmulator, kSimulator, kNpu, kOpenCl };

inline bool takes_npu_commands(BackendKind kind) {
  return kind == BackendKind::kNpu || kind == BackendKind::kSimulator;
}

std::string_view name_of(BackendKind kind);
// In any letter case.
std::optional<BackendKind> find_backend(std::string_view name);

// The machine, and what the user asked of it.
struct Host {
  npu_driver::Survey machine;
  std::string backend;  // RKNN_BACKEND
  std::string soc;      // RKNN_SOC

  // It opens no device if the user has asked for the CPU.
  static Host detect();
  // With `backend` in the place of RKNN_BACKEND.
  static Host detect(std::string_view backend);
  // For calls that programs make thousands of times: the devices are looked at only once.
  static Host detect_quickly();

  // A board never falls back by itself to a CPU that is many times slower.
  Result<BackendKind> wanted_backend() const;
  // Null if RKNN_SOC is not set.
  Result<const SocInfo*> named_soc() const;
};

struct Target {
  const SocInfo* soc = nullptr;
  BackendKind backend = BackendKind::kEmulator;
};

// Or the reason why the model may not run here.
Result<Target> choose_target(const Host& host, const ModelInfo& model);

}  // namespace outcrop
