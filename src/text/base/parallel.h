#pragma once

#include <cstddef>
#include <functional>

namespace outcrop::text {

// Calls `task` for each number below `count`, on this thread and new ones: RKNN_THREADS in all, or
// else one for each CPU, but at most 8. For work that is worth starting them. A task's exception
// reaches the caller.
void run_in_parallel(size_t count, const std::function<void(size_t)>& task);

}  // namespace outcrop::text
