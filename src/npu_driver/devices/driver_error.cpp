#include "npu_driver/devices/driver_error.h"

#include <cerrno>

#include "base/file.h"

namespace outcrop::npu_driver {

Status driver_error(int error, std::string_view work) {
  if (error == ENODEV || error == ENXIO) {
    return Status::error(RKNN_ERR_DEVICE_UNAVAILABLE,
                         "the NPU is gone ({}); destroy all contexts, and see dmesg",
                         errno_text(error));
  }
  return Status::error(error == ENOMEM ? RKNN_ERR_MALLOC_FAIL : RKNN_ERR_FAIL,
                       "the NPU's driver failed to {}: {}; see dmesg", work, errno_text(error));
}

Status allocation_error(int error, int64_t size, std::optional<int> domain,
                        std::optional<int64_t> held) {
  if (error == ENODEV || error == ENXIO) {
    return driver_error(error, "allocate");
  }
  if (!domain) {
    return Status::error(RKNN_ERR_MALLOC_FAIL,
                         "the NPU's driver cannot allocate {} contiguous bytes: {}; the IOMMU is "
                         "off, so turn it on in the device tree, or enlarge the CMA",
                         size, errno_text(error));
  }
  // A full domain shows as any of ENOMEM, ENOSPC, EFAULT and EINVAL.
  return Status::error(
      RKNN_ERR_MALLOC_FAIL,
      "the NPU's driver cannot allocate {} bytes in the IOMMU domain {}{}: {}; the "
      "RAM or the domain's 4 GiB are full, so destroy what is no longer needed",
      size, *domain, held ? fmt::format(", where this process has {}", *held) : "",
      errno_text(error));
}

Status timeout_error(int64_t milliseconds) {
  return Status::error(
      RKNN_ERR_TIMEOUT,
      "the NPU did not finish in {} ms (ETIMEDOUT); run again, and see dmesg if this repeats",
      milliseconds);
}

}  // namespace outcrop::npu_driver
