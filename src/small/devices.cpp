#include "npu_driver/devices/simulated.h"
#include "small/left_out.h"

namespace outcrop::npu_driver {

Result<std::shared_ptr<Device>> open_simulator(const SocInfo& /*soc*/,
                                               const kernels::Kernels& /*kernels*/) {
  return left_out("the simulator");
}

}  // namespace outcrop::npu_driver
