// The heaps, and the requests that a dma-buf takes.
#pragma once

#include <optional>

#include "virtual_npu/open_file.h"

namespace outcrop::virtual_npu {

std::shared_ptr<OpenFile> open_heap(Caching caching);

// An errno, or 0. Empty if this is no sync of one of our dma-bufs.
std::optional<int> serve_dma_buf(int fd, const Request& request);

}  // namespace outcrop::virtual_npu
