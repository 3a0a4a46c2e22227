#pragma once

#include <array>
#include <memory>

#include "core/sessions.h"
#include "core/shared_tensor.h"

namespace outcrop {

// An output that is the next run's input. Two tensors take turns, so nothing is copied.
class State {
 public:
  // It has room for `capacity` bytes from the start.
  State(uint32_t output, uint32_t input, int64_t capacity)
      : output_(output), input_(input), capacity_(capacity) {}

  uint32_t output() const { return output_; }
  uint32_t input() const { return input_; }

  // What the next run reads. Null if it starts from the program's tensor, or from zeros that are
  // not made yet.
  const std::shared_ptr<SharedTensor>& carried(bool has_start) const;

  // Makes the tensors that a run in this session lacks.
  Status prepare(const Session& session, bool has_start);
  const std::shared_ptr<SharedTensor>& target() const { return tensors_[turn_]; }

  void advance() {
    turn_ = 1 - turn_;
    has_run_ = true;
  }
  void reset() { has_run_ = false; }

 private:
  uint32_t output_;
  uint32_t input_;
  int64_t capacity_;
  std::array<std::shared_ptr<SharedTensor>, 2> tensors_;
  std::shared_ptr<SharedTensor> zeros_;
  size_t turn_ = 0;
  bool has_run_ = false;
};

}  // namespace outcrop
