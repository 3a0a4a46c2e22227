// Memory that has a descriptor, so that other devices and processes can reach it.
#pragma once

#include <cstdint>
#include <vector>

#include "base/status.h"
#include "base/unique_fd.h"

namespace outcrop::mem {

// A dma-buf from a heap, or else from udmabuf. Where the process may use neither, a memfd.
// Without `is_cacheable`, an uncached heap is tried first.
Result<UniqueFd> allocate_shareable(int64_t size, bool is_cacheable);

struct HeapState {
  const char* path;
  int error;  // Of opening it, or 0.
};

// The sources of dma-bufs that this machine has.
std::vector<HeapState> probe_heaps();

bool is_dma_buf(int fd);

// Before Linux 5.3 all dma-bufs share one, which has no size.
bool has_own_inode(int fd);

// Whether the dma-buf's exporter is one that hands out single pages.
bool may_be_scattered(int fd);

// The numbers are those of rknn_mem_sync_mode.
enum class SyncDirection {
  kToDevice = RKNN_MEMORY_SYNC_TO_DEVICE,
  kFromDevice = RKNN_MEMORY_SYNC_FROM_DEVICE,
  kBoth = RKNN_MEMORY_SYNC_BIDIRECTIONAL,
};

// Writes the CPU's cache back, or drops it, or both. `fd` is a dma-buf.
Status sync_dma_buf(int fd, SyncDirection direction);

}  // namespace outcrop::mem
