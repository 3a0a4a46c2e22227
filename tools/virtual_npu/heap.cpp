#include "virtual_npu/heap.h"

#include <linux/dma-buf.h>
#include <linux/dma-heap.h>

#include "virtual_npu/faults.h"
#include "virtual_npu/trace.h"

namespace outcrop::virtual_npu {
namespace {

// The vendor's kernels add this request. The plain one has only the first field.
struct PartialSync {
  uint64_t flags;
  uint32_t offset;
  uint32_t size;
};
constexpr uint32_t kPartialSync = _IOW(DMA_BUF_BASE, 2, PartialSync);

class Heap final : public OpenFile {
 public:
  explicit Heap(Caching caching) : caching_(caching) {}

  int ioctl(const Request& request) override {
    if (request.number() != _IOC_NR(DMA_HEAP_IOCTL_ALLOC)) {
      return EINVAL;
    }
    return request.serve<dma_heap_allocation_data>([&](dma_heap_allocation_data& allocation) {
      if (allocation.len == 0 || allocation.fd != 0 || allocation.heap_flags != 0) {
        return EINVAL;
      }
      if (allocation.len > UINT32_MAX || is_due(InjectedFault::kNoMemory)) {
        return ENOMEM;
      }
      UniqueFd buffer = create_dma_buf(static_cast<int64_t>(allocation.len), caching_);
      if (!buffer.is_valid()) {
        return ENOMEM;
      }
      allocation.fd = buffer.release();
      return 0;
    });
  }

 private:
  Caching caching_;
};

}  // namespace

std::shared_ptr<OpenFile> open_heap(Caching caching) { return std::make_shared<Heap>(caching); }

std::optional<int> serve_dma_buf(int fd, const Request& request) {
  const bool is_partial = request.code == kPartialSync;
  if ((request.code != DMA_BUF_IOCTL_SYNC && !is_partial) || !caching_of(fd)) {
    return std::nullopt;
  }
  return request.serve<PartialSync>([&](const PartialSync& sync) {
    if ((sync.flags & DMA_BUF_SYNC_RW) == 0 || (sync.flags & ~DMA_BUF_SYNC_VALID_FLAGS_MASK) != 0) {
      return EINVAL;
    }
    trace("DMA_BUF_SYNC", R"(, "flags": {})", uint64_t{sync.flags});
    // Until a driver has the buffer there is only one view.
    const std::shared_ptr<Pages> pages = Pages::find(fd);
    const bool is_end = (sync.flags & DMA_BUF_SYNC_END) != 0;
    const int64_t size = is_partial ? sync.size : UINT32_MAX;
    if (pages && is_end && (sync.flags & DMA_BUF_SYNC_WRITE) != 0) {
      pages->sync_to_device(sync.offset, size);
    } else if (pages && !is_end && (sync.flags & DMA_BUF_SYNC_READ) != 0) {
      pages->sync_from_device(sync.offset, size);
    }
    return 0;
  });
}

}  // namespace outcrop::virtual_npu
