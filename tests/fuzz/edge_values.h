// The numbers that readers tend to get wrong.
#pragma once

#include <cstdint>
#include <cstring>

#include "support/random.h"

namespace outcrop::fuzz {

// A small number, a neighbour of `old`, or one at or beside a power of two of up to so many bits.
inline uint64_t edge_value(uint64_t old, int bits, test::Random& random) {
  const uint64_t power = uint64_t{1} << random.between(0, bits - 1);
  const auto step = static_cast<uint64_t>(random.between(-1, 1));
  return random.pick<uint64_t>({static_cast<uint64_t>(random.between(-2, 17)),
                                static_cast<uint64_t>(random.between(0, 4)), old + 1, old - 1,
                                old * 2, old ^ power, power + step, step - power});
}

inline void change_word(uint8_t* place, test::Random& random) {
  uint32_t word = 0;
  std::memcpy(&word, place, sizeof(word));
  word = static_cast<uint32_t>(edge_value(word, 32, random));
  std::memcpy(place, &word, sizeof(word));
}

}  // namespace outcrop::fuzz
