// The system calls, for the board's files. An empty result leaves a call to the real kernel. Any
// other is the call's, and errno is set with it.
#pragma once

#include <memory>
#include <optional>

#include "virtual_npu/open_file.h"

namespace outcrop::virtual_npu {

std::optional<int> open_path(const char* path, int flags);
std::optional<int> serve_ioctl(int fd, const Request& request);

// For mmap: null if the descriptor is a node, but has nothing at the offset.
std::optional<std::shared_ptr<Pages>> find_pages(int fd, int64_t offset);

// Before the real close.
void note_close(int fd);

}  // namespace outcrop::virtual_npu
