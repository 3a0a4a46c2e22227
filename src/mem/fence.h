// Fences: descriptors that become readable when some work is done.
#pragma once

#include <optional>

#include "base/interruption.h"
#include "base/status.h"
#include "base/unique_fd.h"

namespace outcrop::mem {

// Empty if it has not signalled in time. Otherwise the result of its work. `fd` stays the caller's.
std::optional<Status> poll_fence(int fd, const Deadline& deadline);

// An eventfd, which polls as a sync_file does. Only a driver can make one of those.
Result<UniqueFd> make_fence(bool is_signalled);
void signal_fence(const UniqueFd& fence);

}  // namespace outcrop::mem
