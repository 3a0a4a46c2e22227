#include "support/heap.h"

#include <malloc.h>

#include <atomic>
#include <cerrno>

namespace {

std::atomic<int64_t> allocations;
std::atomic<int64_t> bytes;
outcrop::test::HeapWatcher heap_watcher;

void count(void* block, int change) {
  bytes += change * static_cast<int64_t>(malloc_usable_size(block));
  if (block != nullptr && heap_watcher.counts != nullptr) {
    heap_watcher.counts(change);
  }
}

template <typename Allocate>
void* counted(Allocate allocate) {
  if (heap_watcher.refuses != nullptr && heap_watcher.refuses()) {
    errno = ENOMEM;
    return nullptr;
  }
  ++allocations;
  void* block = allocate();
  count(block, 1);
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

void* malloc(size_t size) {
  return counted([=] { return __libc_malloc(size); });
}
void* calloc(size_t count, size_t size) {
  return counted([=] { return __libc_calloc(count, size); });
}
void* realloc(void* block, size_t size) {
  return counted([=] {
    count(block, -1);
    return __libc_realloc(block, size);
  });
}
void* aligned_alloc(size_t alignment, size_t size) {
  return counted([=] { return __libc_memalign(alignment, size); });
}
int posix_memalign(void** block, size_t alignment, size_t size) {
  *block = aligned_alloc(alignment, size);
  return *block == nullptr ? ENOMEM : 0;
}
void free(void* block) {
  count(block, -1);
  __libc_free(block);
}
}
// NOLINTEND

outcrop::test::HeapUse outcrop::test::heap_use() { return {allocations, bytes}; }

void outcrop::test::watch_heap(HeapWatcher watcher) { heap_watcher = watcher; }
