#include "core/event.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/file.h"
#include "mem/fence.h"

namespace outcrop {
namespace {

Result<UniqueFd> duplicate_fence(int fd) {
  UniqueFd copy(::fcntl(fd, F_DUPFD_CLOEXEC, 0));
  if (!copy.is_valid() && errno == EBADF) {
    return Status::invalid_argument("descriptor {} is no open fence; pass a sync_file", fd);
  }
  if (!copy.is_valid()) {
    return Status::error(RKNN_ERR_MALLOC_FAIL,
                         "cannot copy a fence: {}; close those of earlier runs", errno_text(errno));
  }
  return copy;
}

Status wait_for_one(Event& event, const Interruption& interruption) {
  // Only a cancellation has to wait for the end of a slice.
  constexpr std::chrono::milliseconds kSlice{5};
  while (true) {
    const Clock::time_point end =
        std::min(Clock::now() + kSlice, interruption.deadline.value_or(Clock::time_point::max()));
    if (const std::optional<Status> result = event.wait(end)) {
      return result->within("the run waits for work that failed");
    }
    if (Status cause = interruption.check(); !cause.is_ok()) {
      return cause.code() != RKNN_ERR_TIMEOUT
                 ? cause
                 : Status::error(RKNN_ERR_TIMEOUT,
                                 "a fence or event that the run waits for did not signal in time; "
                                 "check its producer, or raise timeout_ms");
    }
  }
}

}  // namespace

Result<std::shared_ptr<Event>> Event::of_fence(int fd) {
  auto event = std::make_shared<Event>();
  event->is_foreign_ = true;
  ASSIGN_OR_RETURN(event->fence_, duplicate_fence(fd));
  return event;
}

void Event::finish(Status result) noexcept {
  const std::lock_guard lock(mutex_);
  result_ = std::move(result);
  if (fence_.is_valid()) {
    mem::signal_fence(fence_);
  }
  ended_.notify_all();
}

std::optional<Status> Event::wait(const Deadline& deadline) {
  if (is_foreign_) {
    return mem::poll_fence(fence_.get(), deadline);
  }
  const auto has_ended = [this] { return result_.has_value(); };
  std::unique_lock lock(mutex_);
  if (deadline) {
    ended_.wait_until(lock, *deadline, has_ended);
  } else {
    ended_.wait(lock, has_ended);
  }
  return result_;
}

Result<UniqueFd> Event::descriptor() {
  const std::lock_guard lock(mutex_);
  if (!fence_.is_valid()) {
    ASSIGN_OR_RETURN(fence_, mem::make_fence(result_.has_value()));
  }
  return duplicate_fence(fence_.get());
}

Status Event::cancel() {
  if (is_foreign_) {
    return Status::invalid_argument("the event is a fence; cancel the run that waits for it");
  }
  is_cancelled_ = true;
  return Status::ok();
}

Status wait_for_all(const Events& events, const Interruption& interruption) {
  for (const std::shared_ptr<Event>& event : events) {
    RETURN_IF_ERROR(wait_for_one(*event, interruption));
  }
  return Status::ok();
}

}  // namespace outcrop
