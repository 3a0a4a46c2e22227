// The requests that all DRM drivers share.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/unique_fd.h"

namespace outcrop::npu_driver::drm {

struct DriverName {
  std::string name;
  std::string version;
};

std::optional<DriverName> driver_name(int fd);

// A buffer's handle as a dma-buf, and back.
UniqueFd export_handle(int fd, uint32_t handle);
std::optional<uint32_t> import_handle(int fd, int dma_buf);

void close_handle(int fd, uint32_t handle);

}  // namespace outcrop::npu_driver::drm
