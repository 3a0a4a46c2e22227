// Memory that has a descriptor, so that other devices and processes can reach it.
#pragma once

#include <cstdint>

#include "base/status.h"
#include "base/unique_fd.h"

namespace outcrop::mem {

// A dma-buf from a heap, or else from udmabuf. Where the process may use neither, a memfd.
// Without `is_cacheable`, an uncached heap is tried first.
Result<UniqueFd> allocate_shareable(int64_t size, bool is_cacheable);

bool is_dma_buf(int fd);

enum class SyncDirection { kToDevice, kFromDevice };

// Writes the CPU's cache back, or drops it. `fd` is a dma-buf.
Status sync_dma_buf(int fd, SyncDirection direction);

}  // namespace outcrop::mem
