// Fences: descriptors that become readable when some work is done.
#pragma once

#include "base/status.h"
#include "base/unique_fd.h"

namespace outcrop::mem {

// `fd` stays the caller's.
Status wait_for_fence(int fd, int timeout_ms);

// An eventfd, which polls as a sync_file does. Only a driver can make one of those.
Result<UniqueFd> make_signalled_fence();

}  // namespace outcrop::mem
