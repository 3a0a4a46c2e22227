#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "core/state.h"

namespace outcrop {

// The tensors and states of one context. They outlast a change of shapes, which they may cause.
class TensorBindings {
 public:
  // While it lives, a run has the tensors.
  class Use {
   public:
    explicit Use(TensorBindings& bindings) : bindings_(bindings) {}
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use();

    Status begin();

   private:
    TensorBindings& bindings_;
    size_t begun_ = 0;
  };

  // Borrows `sessions`, which is open.
  explicit TensorBindings(Sessions& sessions);

  // `tensor` may be null.
  Status bind(const Endpoint& endpoint, std::shared_ptr<SharedTensor> tensor);
  const std::shared_ptr<SharedTensor>& bound(const Endpoint& endpoint) const {
    return slots_[number_of(endpoint)].tensor;
  }
  // The vendor's API now feeds this port: for good, or a state's input for one run.
  Status give_up(const Endpoint& endpoint);

  Status keep_state(const Endpoint& output, const Endpoint& input, int64_t capacity);
  void reset_states();

  // Chooses the session for the inputs' shapes.
  Status select_shapes();
  // Also hands all tensors to that session. Allocates only when the shapes change.
  Status apply();
  // Not empty if the tensors lie in a GPU: their buffers, by TensorId.
  const std::vector<void*>& device_buffers() const { return device_buffers_; }
  // After each run that has succeeded.
  void advance();

 private:
  struct Slot {
    std::shared_ptr<SharedTensor> tensor;
    std::optional<size_t> state;
    bool is_given_up = false;
  };

  size_t number_of(const Endpoint& endpoint) const {
    return endpoint.index() + (endpoint.is_input() ? 0 : input_count_);
  }
  const SharedTensor* in_effect(size_t number) const;
  bool overlaps_another(size_t number) const;
  Status apply_to(const Endpoint& endpoint);
  Status apply_in_device(const Endpoint& endpoint);
  void note_change();

  Sessions& sessions_;
  size_t input_count_;
  std::vector<Slot> slots_;  // The inputs, then the outputs.
  std::vector<State> states_;
  std::vector<std::pair<SharedTensor*, SharedTensor::Access>> uses_;  // Each tensor once.
  std::optional<uint64_t> applied_to_;  // The sessions' count of changes.
  std::vector<void*> device_buffers_;
};

}  // namespace outcrop
