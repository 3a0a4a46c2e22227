#include "base/pages.h"

#include <sys/mman.h>
#include <unistd.h>

namespace outcrop {
namespace {

constexpr int64_t kHugePage = int64_t{2} << 20;
constexpr int64_t kFewestBytes = int64_t{32} * 1024;
constexpr int kPopulateForWriting = 23;  // MADV_POPULATE_WRITE of Linux 5.14.

// For the whole pages of that size. Where the kernel refuses, the buffer is only slower.
void advise(const AlignedBuffer& buffer, int64_t page_size, int advice) {
  const auto lead = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(buffer.data()) % page_size);
  const int64_t length = (buffer.size() - lead) / page_size * page_size;
  if (length > 0) {
    ::madvise(buffer.data() + lead, length, advice);
  }
}

}  // namespace

AlignedBuffer buffer_to_fill(int64_t size) {
  AlignedBuffer buffer = AlignedBuffer::uninitialized(size);
  if (size >= kFewestBytes) {
    advise(buffer, kHugePage, MADV_HUGEPAGE);
    advise(buffer, ::sysconf(_SC_PAGESIZE), kPopulateForWriting);
  }
  return buffer;
}

}  // namespace outcrop
