#include "api/opencl_backend.h"

#include "small/left_out.h"

namespace outcrop {

Result<std::shared_ptr<const Backend>> open_opencl_backend(const OpenClChoices& /*choices*/) {
  return left_out("OpenCL");
}

}  // namespace outcrop
