#include "emulator/arena.h"

#include <catch2/catch.hpp>

#include "support/random.h"

namespace outcrop::test {

TEST_CASE("buffers that live at the same time never overlap") {
  Random random(GENERATE(range(0, 20)));
  const int64_t stretch = GENERATE(1, 500);
  std::vector<emulator::Lifetime> lives(60);
  for (emulator::Lifetime& life : lives) {
    life.size = random.between(1, 5000);
    life.first_step = random.between(0, 40 * stretch);
    life.last_step = life.first_step + random.between(0, 8 * stretch);
  }
  const auto [offsets, size] = emulator::lay_out_arena(lives);
  int faults = 0;
  for (size_t a = 0; a < lives.size(); ++a) {
    faults += offsets[a] % 64 != 0 || offsets[a] + lives[a].size > size ? 1 : 0;
    for (size_t b = 0; b < a; ++b) {
      const bool meet =
          lives[a].first_step <= lives[b].last_step && lives[b].first_step <= lives[a].last_step;
      const bool overlap =
          offsets[a] < offsets[b] + lives[b].size && offsets[b] < offsets[a] + lives[a].size;
      faults += meet && overlap ? 1 : 0;
    }
  }
  CHECK(faults == 0);
}

TEST_CASE("a chain of layers needs two buffers") {
  std::vector<emulator::Lifetime> lives(100);
  for (int64_t step = 0; step < 100; ++step) {
    lives[step] = {640, step, step + 1};
  }
  CHECK(emulator::lay_out_arena(lives).size == 2 * 640);
}

}  // namespace outcrop::test
