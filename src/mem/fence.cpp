#include "mem/fence.h"

#include <linux/sync_file.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <cerrno>
#include <chrono>

#include "base/file.h"
#include "base/ioctl.h"

namespace outcrop::mem {

std::optional<Status> poll_fence(int fd, const Deadline& deadline) {
  pollfd fence = {fd, POLLIN, 0};
  int ready = 0;
  do {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(
        deadline.value_or(Clock::time_point()) - Clock::now());
    ready = ::poll(&fence, 1, deadline ? std::max(static_cast<int>(left.count()), 0) : -1);
  } while (ready < 0 && errno == EINTR);
  if (ready == 0) {
    return std::nullopt;
  }
  if ((fence.revents & POLLIN) == 0) {
    return Status::invalid_argument("the fence can never signal; pass a sync_file");
  }
  sync_file_info info{};
  if (retried_ioctl(fd, SYNC_IOC_FILE_INFO, &info) == 0 && info.status < 0) {
    return Status::error(RKNN_ERR_FAIL, "the work behind a fence failed: {}; skip this frame",
                         errno_text(-info.status));
  }
  return Status::ok();
}

Result<UniqueFd> make_fence(bool is_signalled) {
  UniqueFd fence(::eventfd(is_signalled ? 1 : 0, EFD_CLOEXEC));
  if (!fence.is_valid()) {
    return Status::error(RKNN_ERR_MALLOC_FAIL,
                         "cannot make a fence: {}; close those of earlier runs", errno_text(errno));
  }
  return fence;
}

void signal_fence(const UniqueFd& fence) { ::eventfd_write(fence.get(), 1); }

}  // namespace outcrop::mem
