// The values that one operation works on.
#pragma once

#include <cstdint>

#include "base/status.h"
#include "npu_sim/numbers.h"

namespace outcrop::npu_sim {

struct Pair {
  int64_t x = 1;
  int64_t y = 1;

  int64_t area() const { return x * y; }
  bool operator==(const Pair& other) const { return x == other.x && y == other.y; }
};

// Registers can ask for any size. This keeps one chain of tasks within the limits.
class Effort {
 public:
  Effort();

  // Ok if such a cube may be made, with so many steps for each of its values.
  Status spend(Pair size, int64_t channels, int64_t steps_each);

 private:
  int64_t most_values_;
  int64_t most_steps_;
  int64_t steps_ = 0;
};

// [row][column][channel]
struct Cube {
  Pair size;
  int64_t channels = 0;
  bool is_float = false;
  Words words;

  static Cube filled(Pair size, int64_t channels, bool is_float, Word word = 0) {
    return {size, channels, is_float, Words(size.area() * channels, word)};
  }

  Word* pixel(int64_t index) { return words.data() + index * channels; }
  const Word* pixel(int64_t index) const { return words.data() + index * channels; }

  // Cuts the channels, or adds some with this word.
  void fit_channels(int64_t count, Word filler = 0);
  void make_float();
  void make_integer();

  // Replaces each value, an int32 or a float, with function(value).
  template <typename Value, typename Function>
  void apply(Function function) {
    for (Word& word : words) {
      word = bit_cast<Word>(function(bit_cast<Value>(word)));
    }
  }

  // The same with function(value, index of the pixel, channel).
  template <typename Value, typename Function>
  void apply_by_place(Function function) {
    const int64_t count = channels;
    for (int64_t index = 0; index < size.area(); ++index) {
      Word* values = pixel(index);
      for (int64_t channel = 0; channel < count; ++channel) {
        values[channel] =
            bit_cast<Word>(function(bit_cast<Value>(values[channel]), index, channel));
      }
    }
  }
};

// Blocks pass each other a stream of [group][row][column][channels of the group]. A receiver of
// another width or height cuts the same stream in its own way.
Result<Cube> restream(Cube cube, int64_t sent_group, Pair size, int64_t group);

}  // namespace outcrop::npu_sim
