#include "npu_driver/devices/drm.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <libdrm/drm.h>

#include <array>

#include "base/ioctl.h"

namespace outcrop::npu_driver::drm {

std::optional<DriverName> driver_name(int fd) {
  constexpr size_t kRoom = 64;
  std::array<char, kRoom> name{};
  drm_version version{};
  version.name = name.data();
  version.name_len = name.size() - 1;
  if (retried_ioctl(fd, DRM_IOCTL_VERSION, &version) != 0) {
    return std::nullopt;
  }
  return DriverName{name.data(), fmt::format("{}.{}.{}", version.version_major,
                                             version.version_minor, version.version_patchlevel)};
}

UniqueFd export_handle(int fd, uint32_t handle) {
  drm_prime_handle prime = {handle, DRM_CLOEXEC | DRM_RDWR, -1};
  return UniqueFd(retried_ioctl(fd, DRM_IOCTL_PRIME_HANDLE_TO_FD, &prime) == 0 ? prime.fd : -1);
}

std::optional<uint32_t> import_handle(int fd, int dma_buf) {
  drm_prime_handle prime = {0, 0, dma_buf};
  if (retried_ioctl(fd, DRM_IOCTL_PRIME_FD_TO_HANDLE, &prime) != 0) {
    return std::nullopt;
  }
  return prime.handle;
}

void close_handle(int fd, uint32_t handle) {
  drm_gem_close close = {handle, 0};
  retried_ioctl(fd, DRM_IOCTL_GEM_CLOSE, &close);
}

}  // namespace outcrop::npu_driver::drm
