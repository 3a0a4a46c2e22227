// Counts what the whole process takes from malloc. Only plain builds link this: a sanitizer has a
// malloc of its own.
#pragma once

#include <cstdint>

namespace outcrop::test {

struct HeapUse {
  int64_t allocations;
  int64_t bytes;
};

HeapUse heap_use();

struct HeapWatcher {
  bool (*refuses)();           // Before each allocation.
  void (*counts)(int change);  // 1 for each block that is taken, and -1 for each that is freed.
};

// From now on. It may not allocate.
void watch_heap(HeapWatcher watcher);

}  // namespace outcrop::test
