#include "emulator/plan.h"

#include <chrono>
#include <memory>

namespace outcrop::emulator {
namespace {

using Clock = std::chrono::steady_clock;

class PlanInstance final : public SegmentInstance {
 public:
  explicit PlanInstance(const Plan& plan)
      : plan_(plan),
        scratch_(plan.scratch_size * plan.cpu.threads->thread_count()),
        addresses_(plan.buffers.size()) {}

  Status run(const TensorAddresses& tensors, WorkingMemory lent, NodeTimes* times) override {
    uint8_t* arena = choose_arena(lent);
    for (size_t id = 0; id < addresses_.size(); ++id) {
      addresses_[id] = address_of(plan_.buffers[id], arena, tensors);
    }
    std::atomic<const char*> failure = nullptr;
    const Frame frame{addresses_.data(), scratch_.data(), plan_.scratch_size, *plan_.cpu.threads,
                      failure};
    for (const auto& [node, step] : plan_.steps) {
      const auto start = times == nullptr ? Clock::time_point() : Clock::now();
      step->run(frame);
      if (times != nullptr) {
        (*times)[node] += Clock::now() - start;
      }
      if (failure != nullptr) {
        return Status::error(RKNN_ERR_FAIL, "{}: {}", describe(plan_.graph->nodes[node]),
                             failure.load());
      }
    }
    return Status::ok();
  }

 private:
  uint8_t* choose_arena(WorkingMemory lent) {
    void* aligned = lent.data;
    auto room = static_cast<size_t>(lent.size);
    if (lent.size >= plan_.arena_size &&
        std::align(kCacheLine, plan_.arena_size, aligned, room) != nullptr) {
      return static_cast<uint8_t*>(aligned);
    }
    if (own_arena_.data() == nullptr) {
      own_arena_ = AlignedBuffer(plan_.arena_size);
    }
    return own_arena_.data();
  }

  static uint8_t* address_of(const Plan::Buffer& buffer, uint8_t* arena,
                             const TensorAddresses& tensors) {
    if (buffer.is_in_arena()) {
      return arena + buffer.arena_offset;
    }
    return buffer.is_constant() ? buffer.constant.data() : tensors[buffer.border_tensor];
  }

  const Plan& plan_;
  AlignedBuffer own_arena_;
  AlignedBuffer scratch_;
  std::vector<uint8_t*> addresses_;
};

}  // namespace

Result<std::unique_ptr<SegmentInstance>> Plan::instantiate() const {
  return std::unique_ptr<SegmentInstance>(std::make_unique<PlanInstance>(*this));
}

}  // namespace outcrop::emulator
