#include "base/pages.h"

#include <sys/mman.h>
#include <unistd.h>

namespace outcrop {
namespace {

constexpr int64_t kHugePage = int64_t{2} << 20;
constexpr int64_t kFewestBytes = int64_t{32} * 1024;
constexpr int kPopulateForWriting = 23;  // MADV_POPULATE_WRITE of Linux 5.14.

// For the whole pages of that size. Where the kernel refuses, the filling is only slower.
void advise(uint8_t* data, int64_t size, int64_t page_size, int advice) {
  const auto lead = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(data) % page_size);
  const int64_t length = (size - lead) / page_size * page_size;
  if (length > 0) {
    ::madvise(data + lead, length, advice);
  }
}

}  // namespace

void prepare_pages(uint8_t* data, int64_t size) {
  if (size >= kFewestBytes) {
    advise(data, size, kHugePage, MADV_HUGEPAGE);
    advise(data, size, ::sysconf(_SC_PAGESIZE), kPopulateForWriting);
  }
}

AlignedBuffer buffer_to_fill(int64_t size) {
  AlignedBuffer buffer = AlignedBuffer::uninitialized(size);
  prepare_pages(buffer.data(), size);
  return buffer;
}

}  // namespace outcrop
