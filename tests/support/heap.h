// Counts what the whole process takes from malloc. Only counted_tests links this: a sanitizer has a
// malloc of its own.
#pragma once

#include <cstdint>

namespace outcrop::test {

struct HeapUse {
  int64_t allocations;
  int64_t bytes;
};

HeapUse heap_use();

}  // namespace outcrop::test
