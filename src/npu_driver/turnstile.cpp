#include "npu_driver/turnstile.h"

#include "rknn_api.h"

namespace outcrop::npu_driver {

Priority priority_in(uint32_t flags) {
  if ((flags & RKNN_FLAG_PRIOR_LOW) != 0) {
    return Priority::kLow;
  }
  return (flags & RKNN_FLAG_PRIOR_MEDIUM) != 0 ? Priority::kMedium : Priority::kHigh;
}

Turnstile::Pass::Pass(Turnstile& turnstile, Priority priority, int cores,
                      std::chrono::milliseconds patience)
    : turnstile_(turnstile) {
  std::unique_lock lock(turnstile.mutex_);
  if (priority != Priority::kHigh) {
    const bool is_low = priority == Priority::kLow;
    int& waiting = is_low ? turnstile.waiting_low_ : turnstile.waiting_medium_;
    ++waiting;
    turnstile.changed_.wait_for(lock, patience, [&] {
      return turnstile.running_ < cores && (!is_low || turnstile.waiting_medium_ == 0);
    });
    --waiting;
    turnstile.changed_.notify_all();
  }
  ++turnstile.running_;
}

Turnstile::Pass::~Pass() {
  const std::lock_guard lock(turnstile_.mutex_);
  --turnstile_.running_;
  turnstile_.changed_.notify_all();
}

Turnstile& Turnstile::of_process() {
  // Never destroyed: programs run models from their own static destructors.
  static Turnstile& turnstile = *new Turnstile;
  return turnstile;
}

int Turnstile::waiting_jobs() {
  const std::lock_guard lock(mutex_);
  return waiting_medium_ + waiting_low_;
}

}  // namespace outcrop::npu_driver
