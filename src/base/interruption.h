#pragma once

#include <atomic>
#include <chrono>
#include <optional>

#include "base/status.h"

namespace outcrop {

using Clock = std::chrono::steady_clock;
using Deadline = std::optional<Clock::time_point>;

// None if `timeout_ms` is negative.
Deadline deadline_after(int64_t timeout_ms);
// For the field of a struct, in which 0 means none too.
inline Deadline deadline_of_option(int64_t timeout_ms) {
  return deadline_after(timeout_ms > 0 ? timeout_ms : -1);
}

inline constexpr std::chrono::milliseconds kDefaultLoopLimit{6000};
inline constexpr std::chrono::milliseconds kLongestLoopLimit{60000};

// What can end long work early. The work asks between its steps.
struct Interruption {
  Deadline deadline;
  const std::atomic<bool>* is_cancelled = nullptr;
  std::chrono::milliseconds loop_limit = kDefaultLoopLimit;  // For each loop of a graph.

  bool has_come() const {
    return (is_cancelled != nullptr && *is_cancelled) || (deadline && Clock::now() >= *deadline);
  }
  Status check() const { return has_come() ? cause() : Status::ok(); }

 private:
  Status cause() const;
};

}  // namespace outcrop
