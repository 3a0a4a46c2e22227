// Placing buffers in one block of memory, so that those not needed at the same time share bytes.
#pragma once

#include <cstdint>
#include <vector>

namespace outcrop::emulator {

// A buffer that is needed from one step through another.
struct Lifetime {
  int64_t size = 0;
  int64_t first_step = 0;
  int64_t last_step = 0;
};

struct ArenaLayout {
  std::vector<int64_t> offsets;  // One for each lifetime, on a cache line.
  int64_t size = 0;
};

ArenaLayout lay_out_arena(const std::vector<Lifetime>& lifetimes);

}  // namespace outcrop::emulator
