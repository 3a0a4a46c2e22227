#include "api/matmul_engines.h"

#include "api/target.h"
#include "base/environment.h"
#include "kernels/dispatch.h"
#include "matmul/cpu_engine.h"
#include "matmul/npu_engine.h"
#include "npu_driver/devices/simulated.h"

namespace outcrop {
namespace {

Result<const SocInfo*> soc_of(const Host& host) {
  const SocInfo* board = host.machine.soc;
  ASSIGN_OR_RETURN(const SocInfo* named, host.named_soc());
  ASSIGN_OR_RETURN(const BackendKind backend, host.wanted_backend());
  if (backend != BackendKind::kNpu) {
    return named != nullptr ? named : board != nullptr ? board : find_soc("RK3588");
  }
  if (board == nullptr && named == nullptr) {
    RETURN_IF_ERROR(host.machine.check_node());
    return Status::error(RKNN_ERR_DEVICE_UNAVAILABLE, "the SoC is hidden; name it in RKNN_SOC");
  }
  if (board != nullptr && named != nullptr && !takes_same_models(*board, *named)) {
    return Status::error(RKNN_ERR_TARGET_PLATFORM_UNMATCH,
                         "RKNN_SOC is {}, but this board is {}; unset it", named->name,
                         board->name);
  }
  return board != nullptr ? board : named;
}

Result<std::shared_ptr<matmul::Engine>> open_engine(const Host& host, const SocInfo& soc) {
  ASSIGN_OR_RETURN(const BackendKind backend, host.wanted_backend());
  if (backend == BackendKind::kEmulator || backend == BackendKind::kOpenCl) {
    return matmul::make_cpu_engine();
  }
  ASSIGN_OR_RETURN(const kernels::Kernels* kernels,
                   kernels::select_kernels(environment_variable("RKNN_ISA")));
  ASSIGN_OR_RETURN(const std::shared_ptr<npu_driver::Device> device,
                   backend == BackendKind::kNpu ? npu_driver::open_device(host.machine, soc)
                                                : npu_driver::open_simulator(soc, *kernels));
  return matmul::make_npu_engine(device);
}

struct LastTarget {
  std::mutex mutex;
  std::string environment;
  const SocInfo* soc = nullptr;
  std::weak_ptr<matmul::Engine> engine;
};

}  // namespace

Result<const SocInfo*> find_matmul_soc() { return soc_of(Host::detect_quickly()); }

Result<MatmulTarget> open_matmul_target() {
  // Never destroyed: programs make contexts from their own static destructors.
  static LastTarget& last = *new LastTarget;
  std::string environment;
  for (const char* name : {"RKNN_BACKEND", "RKNN_SOC", "RKNN_ISA", "RKNN_THREADS"}) {
    environment.append(environment_variable(name)).push_back('\n');
  }
  const std::lock_guard lock(last.mutex);
  MatmulTarget target = {last.soc, last.engine.lock()};
  if (target.engine && environment == last.environment) {
    return target;
  }
  const Host host = Host::detect_quickly();
  ASSIGN_OR_RETURN(target.soc, soc_of(host));
  ASSIGN_OR_RETURN(target.engine, open_engine(host, *target.soc));
  last.environment = environment;
  last.soc = target.soc;
  last.engine = target.engine;
  return target;
}

}  // namespace outcrop
