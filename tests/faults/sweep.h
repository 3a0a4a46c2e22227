// Plays a scenario again and again, and fails its first request, then its second, and so on.
#pragma once

#include <functional>

#include "rknn.hpp"

namespace outcrop::test {

// One playing. A scenario is plain code, whose calls throw and whose objects free themselves. An
// error outside a step ends it.
class Trial {
 public:
  // If it fails, the machine recovers, and the same objects must get through it a second time.
  template <typename Step>
  auto step(Step work) {
    try {
      return work();
    } catch (const std::exception& error) {
      note_failure(error);
    }
    return work();
  }

  void expect(bool holds, const char* claim) {
    broken_claim_ = holds || broken_claim_ != nullptr ? broken_claim_ : claim;
  }

 private:
  friend class Sweep;

  void note_failure(const std::exception& error);

  int failures_ = 0;
  int code_ = RKNN_SUCC;  // Unless the library has failed, and not the scenario's own code.
  const char* broken_claim_ = nullptr;
};

// The claim that most scenarios end with.
inline constexpr const char* kIsRight = "the result is right";

using Scenario = std::function<void(Trial&)>;

// Does so for allocations and for calls, and for a fault that passes and one that lasts. Each trial
// may have one error, with one line in the log, and must give back all that it took.
void sweep(const Scenario& scenario);

// Only for calls, where a playing is too slow to do thousands.
void sweep_calls(const Scenario& scenario);

}  // namespace outcrop::test
