#include "support/heap.h"

#include <malloc.h>

#include <atomic>
#include <cerrno>

namespace {

std::atomic<int64_t> allocations;
std::atomic<int64_t> bytes;

void* counted(void* block) {
  ++allocations;
  bytes += static_cast<int64_t>(malloc_usable_size(block));
  return block;
}

void* uncounted(void* block) {
  bytes -= static_cast<int64_t>(malloc_usable_size(block));
  return block;
}

}  // namespace

// NOLINTBEGIN: glibc's names, which a program may replace.
extern "C" {
void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* block, size_t size);
void* __libc_memalign(size_t alignment, size_t size);
void __libc_free(void* block);

void* malloc(size_t size) { return counted(__libc_malloc(size)); }
void* calloc(size_t count, size_t size) { return counted(__libc_calloc(count, size)); }
void* realloc(void* block, size_t size) { return counted(__libc_realloc(uncounted(block), size)); }
void* aligned_alloc(size_t alignment, size_t size) {
  return counted(__libc_memalign(alignment, size));
}
int posix_memalign(void** block, size_t alignment, size_t size) {
  *block = aligned_alloc(alignment, size);
  return *block == nullptr ? ENOMEM : 0;
}
void free(void* block) { __libc_free(uncounted(block)); }
}
// NOLINTEND

outcrop::test::HeapUse outcrop::test::heap_use() { return {allocations, bytes}; }
