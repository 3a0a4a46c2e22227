#include "npu_sim/cube.h"

#include <utility>

#include "base/arithmetic.h"
#include "base/limits.h"
#include "base/shape.h"

namespace outcrop::npu_sim {

Effort::Effort() : most_steps_(limits::kWork.value()) {
  // An operation holds several cubes at once.
  constexpr int64_t kBytesPerValue = 8 * sizeof(Word);
  most_values_ = std::min(limits::kLargestCube, limits::kMemory.value() / kBytesPerValue);
}

Status Effort::spend(Pair size, int64_t channels, int64_t steps_each) {
  const Shape shape = {size.y, size.x, channels};
  if (!is_within(shape, most_values_) || element_count(shape) == 0) {
    return Status::invalid_model("it works on a cube of {}", to_string(shape));
  }
  if (steps_each > limits::kLongestNpuOperation / element_count(shape)) {
    return Status::invalid_model("it takes {} steps for each value of {}, as no NPU could",
                                 steps_each, to_string(shape));
  }
  steps_ += element_count(shape) * steps_each;
  return steps_ > most_steps_ ? limits::kWork.check(static_cast<double>(steps_)) : Status::ok();
}

void Cube::fit_channels(int64_t count, Word filler) {
  if (count == channels) {
    return;
  }
  Cube fitted = filled(size, count, is_float, filler);
  for (int64_t index = 0; index < size.area(); ++index) {
    std::copy_n(pixel(index), std::min(count, channels), fitted.pixel(index));
  }
  *this = std::move(fitted);
}

void Cube::make_float() {
  if (!std::exchange(is_float, true)) {
    apply<Word>([](Word value) { return static_cast<float>(value); });
  }
}

void Cube::make_integer() {
  if (std::exchange(is_float, false)) {
    apply<float>([](float value) { return round_to_word(value); });
  }
}

Result<Cube> restream(Cube cube, int64_t sent_group, Pair size, int64_t group) {
  if (cube.size == size) {
    return cube;
  }
  cube.fit_channels(round_up(cube.channels, sent_group));
  const auto count = static_cast<int64_t>(cube.words.size());
  if (count % (size.area() * group) != 0) {
    return Status::invalid_model("its {} values do not fill groups of {} in a cube of {}x{}", count,
                                 group, size.x, size.y);
  }
  Words stream;
  stream.reserve(count);
  for (int64_t first = 0; first < cube.channels; first += sent_group) {
    for (int64_t index = 0; index < cube.size.area(); ++index) {
      stream.insert(stream.end(), cube.pixel(index) + first,
                    cube.pixel(index) + first + sent_group);
    }
  }
  Cube received = Cube::filled(size, count / size.area(), cube.is_float);
  const Word* next = stream.data();
  for (int64_t first = 0; first < received.channels; first += group) {
    for (int64_t index = 0; index < size.area(); ++index, next += group) {
      std::copy_n(next, group, received.pixel(index) + first);
    }
  }
  return received;
}

}  // namespace outcrop::npu_sim
