#include "emulator/plan.h"

#include <chrono>
#include <cstring>
#include <memory>

#include "base/pages.h"

namespace outcrop::emulator {
namespace {

constexpr Interruption kNoInterruption;

class PlanInstance final : public SegmentInstance {
 public:
  explicit PlanInstance(const Plan& plan)
      : plan_(plan),
        scratch_(plan.scratch_size * plan.cpu.threads->thread_count()),
        addresses_(plan.buffers.size()) {}

  Status run(const TensorAddresses& tensors, WorkingMemory lent, NodeTimes* times) override {
    plan_.find_buffers(choose_arena(lent), addresses_.data(),
                       [&](TensorId tensor) { return tensors[tensor]; });
    const ThreadPool::Caller caller(*plan_.cpu.threads);
    std::atomic<const char*> failure = nullptr;
    const Frame frame{addresses_.data(),  scratch_.data(), plan_.scratch_size,
                      *plan_.cpu.threads, failure,         *interruption_};
    for (const auto& [node, step] : plan_.steps) {
      const auto start = times == nullptr ? Clock::time_point() : Clock::now();
      step->run(frame);
      if (times != nullptr) {
        (*times)[node] += Clock::now() - start;
      }
      RETURN_IF_ERROR(interruption_->check());
      if (failure != nullptr) {
        return Status::error(failure == kLoopTooLong ? RKNN_ERR_TIMEOUT : RKNN_ERR_FAIL, "{}: {}",
                             describe(plan_.graph->nodes[node]), failure.load());
      }
    }
    return Status::ok();
  }

  void obey(const Interruption& interruption) override { interruption_ = &interruption; }

 private:
  uint8_t* choose_arena(WorkingMemory lent) {
    void* aligned = lent.data;
    auto room = static_cast<size_t>(lent.size);
    if (lent.size >= plan_.arena_size &&
        std::align(kCacheLine, plan_.arena_size, aligned, room) != nullptr) {
      return static_cast<uint8_t*>(aligned);
    }
    if (own_arena_.data() == nullptr) {
      own_arena_ = buffer_to_fill(plan_.arena_size);
      std::memset(own_arena_.data(), 0, plan_.arena_size);
    }
    return own_arena_.data();
  }

  const Plan& plan_;
  const Interruption* interruption_ = &kNoInterruption;
  AlignedBuffer own_arena_;
  AlignedBuffer scratch_;
  std::vector<uint8_t*> addresses_;
};

}  // namespace

Result<std::unique_ptr<SegmentInstance>> Plan::instantiate() const {
  return std::unique_ptr<SegmentInstance>(std::make_unique<PlanInstance>(*this));
}

}  // namespace outcrop::emulator
