#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace outcrop::npu_driver {

enum class Priority { kHigh, kMedium, kLow };

// `flags` are those of rknn_init.
Priority priority_in(uint32_t flags);

// The kernel's queues are first in, first out. So a job of lower priority waits here, until a core
// is free and no more urgent job wants it.
class Turnstile {
 public:
  class Pass {
   public:
    // Waits no longer than `patience`, so that no context starves.
    Pass(Turnstile& turnstile, Priority priority, int cores, std::chrono::milliseconds patience);
    Pass(const Pass&) = delete;
    Pass& operator=(const Pass&) = delete;
    ~Pass();

   private:
    Turnstile& turnstile_;
  };

  static Turnstile& of_process();

  int waiting_jobs();

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  int running_ = 0;
  int waiting_medium_ = 0;
  int waiting_low_ = 0;
};

}  // namespace outcrop::npu_driver
