#include "emulator/plan.h"

#include <chrono>

namespace outcrop::emulator {
namespace {

class PlanInstance final : public SegmentInstance {
 public:
  explicit PlanInstance(const Plan& plan)
      : plan_(plan),
        arena_(plan.arena_size),
        scratch_(plan.scratch_size * plan.cpu.threads->thread_count()),
        addresses_(plan.buffers.size()) {}

  Status run(const TensorAddresses& tensors, NodeTimes* times) override {
    for (size_t id = 0; id < addresses_.size(); ++id) {
      addresses_[id] = address_of(plan_.buffers[id], tensors);
    }
    const Frame frame{addresses_.data(), scratch_.data(), plan_.scratch_size, *plan_.cpu.threads};
    for (const auto& [node, step] : plan_.steps) {
      if (times == nullptr) {
        step->run(frame);
        continue;
      }
      const auto start = std::chrono::steady_clock::now();
      step->run(frame);
      (*times)[node] += std::chrono::steady_clock::now() - start;
    }
    return Status::ok();
  }

 private:
  uint8_t* address_of(const Plan::Buffer& buffer, const TensorAddresses& tensors) const {
    if (buffer.is_in_arena()) {
      return arena_.data() + buffer.arena_offset;
    }
    return buffer.is_constant() ? buffer.constant.data() : tensors[buffer.border_tensor];
  }

  const Plan& plan_;
  AlignedBuffer arena_;
  AlignedBuffer scratch_;
  std::vector<uint8_t*> addresses_;
};

}  // namespace

Result<std::unique_ptr<SegmentInstance>> Plan::instantiate() const {
  return std::unique_ptr<SegmentInstance>(std::make_unique<PlanInstance>(*this));
}

}  // namespace outcrop::emulator
