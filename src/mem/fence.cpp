#include "mem/fence.h"

#include <linux/sync_file.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <cerrno>
#include <chrono>

#include "base/file.h"
#include "base/ioctl.h"

namespace outcrop::mem {

Status wait_for_fence(int fd, int timeout_ms) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point deadline = Clock::now() + std::chrono::milliseconds(timeout_ms);
  pollfd fence = {fd, POLLIN, 0};
  int ready = 0;
  do {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    ready = ::poll(&fence, 1, std::max(static_cast<int>(left.count()), 0));
  } while (ready < 0 && errno == EINTR);
  if (ready == 0) {
    return Status::error(RKNN_ERR_TIMEOUT,
                         "the fence {} did not signal in {} ms; check its producer, or raise "
                         "timeout_ms",
                         fd, timeout_ms);
  }
  if ((fence.revents & POLLIN) == 0) {
    return Status::invalid_argument("fence_fd {} is no open fence; pass a sync_file, or -1", fd);
  }
  sync_file_info info{};
  if (retried_ioctl(fd, SYNC_IOC_FILE_INFO, &info) == 0 && info.status < 0) {
    return Status::error(RKNN_ERR_FAIL, "the work behind the fence {} failed: {}; skip this frame",
                         fd, errno_text(-info.status));
  }
  return Status::ok();
}

Result<UniqueFd> make_signalled_fence() {
  UniqueFd fence(::eventfd(1, EFD_CLOEXEC));
  if (!fence.is_valid()) {
    return Status::error(RKNN_ERR_MALLOC_FAIL,
                         "cannot make a fence: {}; close those of earlier runs", errno_text(errno));
  }
  return fence;
}

}  // namespace outcrop::mem
