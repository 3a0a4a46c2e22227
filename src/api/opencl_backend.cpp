#include "api/opencl_backend.h"

#include "gpu/gpu.h"

namespace outcrop {

Result<std::shared_ptr<const Backend>> open_opencl_backend(const OpenClChoices& choices) {
  ASSIGN_OR_RETURN(std::shared_ptr<opencl::Device> device,
                   choices.queue == nullptr
                       ? opencl::Device::open_default()
                       : opencl::Device::for_queue(static_cast<cl_command_queue>(choices.queue)));
  return std::shared_ptr<const Backend>(std::make_shared<gpu::Gpu>(
      std::move(device), gpu::Options{choices.allows_float16, choices.cache_folder}));
}

}  // namespace outcrop
