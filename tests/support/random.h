#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <vector>

namespace outcrop::test {

// The same numbers with every standard library, which its distributions do not promise.
class Random {
 public:
  explicit Random(uint32_t seed) : engine_(seed) {}

  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(engine_() % static_cast<uint64_t>(high - low + 1));
  }
  bool one_in(int64_t count) { return between(1, count) == 1; }

  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, static_cast<int64_t>(choices.size()) - 1)];
  }

  float real(double low, double high) {
    return static_cast<float>(low + (high - low) * static_cast<double>(engine_()) / 0x1p32);
  }
  std::vector<float> reals(int64_t count, double low, double high) {
    std::vector<float> values(count);
    for (float& value : values) {
      value = real(low, high);
    }
    return values;
  }
  std::vector<uint8_t> bytes(int64_t count) {
    std::vector<uint8_t> values(count);
    for (uint8_t& value : values) {
      value = static_cast<uint8_t>(engine_());
    }
    return values;
  }

 private:
  std::mt19937 engine_;
};

}  // namespace outcrop::test
