#pragma once

#include <optional>
#include <string_view>

#include "base/status.h"

namespace outcrop::npu_driver {

// For a request that failed with `error`, an errno. `work` is such as "run a job".
Status driver_error(int error, std::string_view work);

// Without an IOMMU there is no domain. `held` is the bytes that the process has there, if known.
Status allocation_error(int error, int64_t size, std::optional<int> domain,
                        std::optional<int64_t> held = std::nullopt);

Status timeout_error(int64_t milliseconds);

}  // namespace outcrop::npu_driver
