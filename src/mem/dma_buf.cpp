#include "mem/dma_buf.h"

#include <fcntl.h>
#include <linux/dma-buf.h>
#include <linux/dma-heap.h>
#include <linux/udmabuf.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/arithmetic.h"
#include "base/file.h"
#include "base/ioctl.h"

namespace outcrop::mem {
namespace {

struct Heap {
  const char* path;
  bool is_cached;
  unsigned long request = DMA_HEAP_IOCTL_ALLOC;
};

constexpr const char* kUdmabufPath = "/dev/udmabuf";

// In order of preference. Contiguous memory is scarce, so it comes last.
constexpr Heap kHeaps[] = {
    // The RGA2 image engine reaches only the first 4 GiB.
    {"/dev/dma_heap/system-uncached-dma32", false},
    {"/dev/dma_heap/system-uncached", false},
    {"/dev/dma_heap/system-dma32", true},
    {"/dev/dma_heap/system", true},
    // RV110x has only this one, whose request has a letter of its own.
    {"/dev/rk_dma_heap/rk-dma-heap-cma", true, _IOWR('R', 0, dma_heap_allocation_data)},
    // The contiguous heap's name depends on the kernel.
    {"/dev/dma_heap/cma", true},
    {"/dev/dma_heap/default_cma_region", true},
    {"/dev/dma_heap/linux,cma", true},
    {"/dev/dma_heap/reserved", true},
};

UniqueFd allocate_from(const Heap& heap, int64_t size) {
  const UniqueFd device(::open(heap.path, O_RDWR | O_CLOEXEC));
  dma_heap_allocation_data allocation{};
  allocation.len = size;
  allocation.fd_flags = O_RDWR | O_CLOEXEC;
  if (!device.is_valid() || retried_ioctl(device.get(), heap.request, &allocation) != 0) {
    return {};
  }
  return UniqueFd(static_cast<int>(allocation.fd));
}

Result<UniqueFd> create_memfd(int64_t size) {
  UniqueFd memory(::memfd_create("rknn", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  // udmabuf insists on the seal. It also keeps another process from pulling pages from under us.
  if (!memory.is_valid() || ::ftruncate(memory.get(), static_cast<off_t>(size)) != 0 ||
      ::fcntl(memory.get(), F_ADD_SEALS, F_SEAL_SHRINK) != 0) {
    return Status::error(RKNN_ERR_MALLOC_FAIL,
                         "cannot allocate {} bytes: {}; destroy memory that is no longer needed",
                         size, errno_text(errno));
  }
  return memory;
}

UniqueFd wrap_in_udmabuf(const UniqueFd& memory, int64_t size) {
  const UniqueFd device(::open(kUdmabufPath, O_RDWR | O_CLOEXEC));
  udmabuf_create request{};
  request.memfd = memory.get();
  request.flags = UDMABUF_FLAGS_CLOEXEC;
  request.size = size;
  return UniqueFd(device.is_valid() ? retried_ioctl(device.get(), UDMABUF_CREATE, &request) : -1);
}

}  // namespace

Result<UniqueFd> allocate_shareable(int64_t size, bool is_cacheable) {
  const int64_t whole_pages = round_up(size, ::sysconf(_SC_PAGESIZE));
  for (const Heap& heap : kHeaps) {
    if (is_cacheable && !heap.is_cached) {
      continue;
    }
    if (UniqueFd buffer = allocate_from(heap, whole_pages); buffer.is_valid()) {
      return buffer;
    }
  }
  ASSIGN_OR_RETURN(UniqueFd memory, create_memfd(whole_pages));
  UniqueFd buffer = wrap_in_udmabuf(memory, whole_pages);
  return buffer.is_valid() ? std::move(buffer) : std::move(memory);
}

std::vector<HeapState> probe_heaps() {
  std::vector<const char*> paths;
  for (const Heap& heap : kHeaps) {
    paths.push_back(heap.path);
  }
  paths.push_back(kUdmabufPath);
  std::vector<HeapState> heaps;
  for (const char* path : paths) {
    const int error = UniqueFd(::open(path, O_RDWR | O_CLOEXEC)).is_valid() ? 0 : errno;
    if (error != ENOENT) {
      heaps.push_back({path, error});
    }
  }
  return heaps;
}

bool is_dma_buf(int fd) {
  // Asked with no direction, a dma-buf objects, and anything else does not know the request.
  dma_buf_sync nothing{};
  return retried_ioctl(fd, DMA_BUF_IOCTL_SYNC, &nothing) != 0 && errno == EINVAL;
}

bool has_own_inode(int fd) {
  struct stat facts {};
  return ::fstat(fd, &facts) == 0 && facts.st_size > 0;
}

bool may_be_scattered(int fd) {
  const std::string facts = read_system_file(fmt::format("/proc/self/fdinfo/{}", fd).c_str());
  constexpr std::string_view kExporters[] = {"system", "udmabuf", "videobuf2_vmalloc",
                                             "videobuf2_dma_sg"};
  return std::any_of(std::begin(kExporters), std::end(kExporters), [&](std::string_view name) {
    return facts.find(fmt::format("exp_name:\t{}", name)) != std::string::npos;
  });
}

Status sync_dma_buf(int fd, SyncDirection direction) {
  const auto send = [fd](uint64_t moment) {
    dma_buf_sync sync{};
    sync.flags = DMA_BUF_SYNC_RW | moment;
    return retried_ioctl(fd, DMA_BUF_IOCTL_SYNC, &sync) == 0;
  };
  // udmabuf refuses to end the CPU's access before it has ever started. After any other error a
  // start would drop what the CPU has written.
  const auto end = [&] {
    return send(DMA_BUF_SYNC_END) ||
           (errno == EINVAL && send(DMA_BUF_SYNC_START) && send(DMA_BUF_SYNC_END));
  };
  const bool is_done = (direction == SyncDirection::kFromDevice || end()) &&
                       (direction == SyncDirection::kToDevice || send(DMA_BUF_SYNC_START));
  if (!is_done) {
    return Status::invalid_argument(
        "cannot sync descriptor {}: {}; keep it open as long as its memory is in use", fd,
        errno_text(errno));
  }
  return Status::ok();
}

}  // namespace outcrop::mem
