#include "virtual_npu/drm_file.h"

#include <fcntl.h>
#include <libdrm/drm.h>

#include "virtual_npu/trace.h"

namespace outcrop::virtual_npu {
namespace {

// As much as fits, and the whole length.
void send_text(std::string_view text, char* target, __kernel_size_t& length) {
  if (target != nullptr) {
    text.copy(target, length);
  }
  length = text.size();
}

}  // namespace

// As the kernel does, it takes the lowest free number.
uint32_t DrmFile::add(std::shared_ptr<Buffer> buffer) {
  const std::lock_guard lock(mutex_);
  uint32_t handle = 1;
  for (auto entry = handles_.begin(); entry != handles_.end() && entry->first == handle; ++entry) {
    ++handle;
  }
  handles_[handle] = std::move(buffer);
  return handle;
}

std::shared_ptr<Buffer> DrmFile::find(uint32_t handle) const {
  const std::lock_guard lock(mutex_);
  const auto found = handles_.find(handle);
  return found == handles_.end() ? nullptr : found->second;
}

bool DrmFile::remove(uint32_t handle) {
  const std::lock_guard lock(mutex_);
  return handles_.erase(handle) > 0;
}

std::shared_ptr<Pages> DrmFile::pages_at(int64_t offset) {
  const std::lock_guard lock(mutex_);
  for (const auto& [handle, buffer] : handles_) {
    if (buffer->serial() == static_cast<uint64_t>(offset)) {
      return buffer->pages();
    }
  }
  return nullptr;
}

int DrmFile::serve(unsigned number, const Request& /*request*/) {
  return complain(EINVAL, fmt::format("the request {} goes to the driver '{}', for which it means "
                                      "something else; ask for the name first",
                                      number, name_));
}

int DrmFile::import(int fd, uint32_t& handle) {
  const std::lock_guard lock(mutex_);
  const std::shared_ptr<Pages> pages = Pages::of(fd);
  const std::shared_ptr<Domain> domain = domain_for_imports();
  if (!pages || !domain) {
    return id_of(fd) ? EINVAL : EBADF;
  }
  for (const auto& [known, buffer] : handles_) {
    if (buffer->pages() == pages) {
      handle = known;
      return 0;
    }
  }
  std::shared_ptr<Buffer> buffer = Buffer::import(pages, domain);
  if (!buffer) {
    return ENOMEM;
  }
  handle = add(std::move(buffer));
  return 0;
}

int DrmFile::serve_buffers(const Request& request) {
  switch (request.number()) {
    case _IOC_NR(DRM_IOCTL_GEM_CLOSE):
      trace("GEM_CLOSE", "");
      return request.serve<drm_gem_close>(
          [&](const drm_gem_close& close) { return remove(close.handle) ? 0 : EINVAL; });
    case _IOC_NR(DRM_IOCTL_GEM_FLINK):
      trace("GEM_FLINK", "");
      return request.serve<drm_gem_flink>([&](drm_gem_flink& link) {
        link.name = link.handle;
        return find(link.handle) ? 0 : ENOENT;
      });
    case _IOC_NR(DRM_IOCTL_PRIME_HANDLE_TO_FD):
      trace("PRIME_HANDLE_TO_FD", "");
      return request.serve<drm_prime_handle>([&](drm_prime_handle& prime) {
        const std::shared_ptr<Buffer> buffer = find(prime.handle);
        if (!buffer) {
          return ENOENT;
        }
        const int command = (prime.flags & DRM_CLOEXEC) != 0 ? F_DUPFD_CLOEXEC : F_DUPFD;
        prime.fd = ::fcntl(buffer->pages()->fd(), command, 0);
        return prime.fd < 0 ? errno : 0;
      });
    case _IOC_NR(DRM_IOCTL_PRIME_FD_TO_HANDLE):
      trace("PRIME_FD_TO_HANDLE", "");
      return request.serve<drm_prime_handle>(
          [&](drm_prime_handle& prime) { return import(prime.fd, prime.handle); });
    default: return EINVAL;
  }
}

int DrmFile::ioctl(const Request& request) {
  if (request.letter() != DRM_IOCTL_BASE) {
    return ENOTTY;
  }
  if (request.number() >= DRM_COMMAND_BASE && request.number() < DRM_COMMAND_END) {
    return serve(request.number() - DRM_COMMAND_BASE, request);
  }
  switch (request.number()) {
    case _IOC_NR(DRM_IOCTL_VERSION):
      return request.serve<drm_version>([&](drm_version& version) {
        version.version_major = version_.major_part();
        version.version_minor = version_.minor_part();
        version.version_patchlevel = version_.patch_part();
        send_text(name_, version.name, version.name_len);
        send_text("0", version.date, version.date_len);
        send_text("virtual NPU", version.desc, version.desc_len);
        return 0;
      });
    case _IOC_NR(DRM_IOCTL_GET_UNIQUE):
      return request.serve<drm_unique>([&](drm_unique& unique) {
        send_text("", unique.unique, unique.unique_len);
        return 0;
      });
    case _IOC_NR(DRM_IOCTL_GET_CAP):
      return request.serve<drm_get_cap>([&](drm_get_cap& capability) {
        capability.value = DRM_PRIME_CAP_IMPORT | DRM_PRIME_CAP_EXPORT;
        return capability.capability == DRM_CAP_PRIME ? 0 : EOPNOTSUPP;
      });
    default: return serve_buffers(request);
  }
}

}  // namespace outcrop::virtual_npu
