#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "base/interruption.h"
#include "base/unique_fd.h"

namespace outcrop {

// The end of some work, ours or another device's. Any thread may call it.
class Event {
 public:
  // One that finish() ends.
  Event() = default;
  // One that ends when a fence signals. `fd` stays the caller's.
  static Result<std::shared_ptr<Event>> of_fence(int fd);

  void finish(Status result) noexcept;

  // The work's result. Empty if it has not ended by then.
  std::optional<Status> wait(const Deadline& deadline);

  // A new descriptor that polls as readable from the end on.
  Result<UniqueFd> descriptor();

  // The work looks at this flag.
  Status cancel();
  const std::atomic<bool>& cancellation() const { return is_cancelled_; }

 private:
  bool is_foreign_ = false;
  std::mutex mutex_;
  std::condition_variable ended_;
  std::optional<Status> result_;
  UniqueFd fence_;  // Ours is made when someone asks for it.
  std::atomic<bool> is_cancelled_{false};
};

using Events = std::vector<std::shared_ptr<Event>>;

// Fails if one of them has, or if the interruption comes first.
Status wait_for_all(const Events& events, const Interruption& interruption);

}  // namespace outcrop
