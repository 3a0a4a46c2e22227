#pragma once

#include <mutex>
#include <utility>

namespace outcrop::text {

// An object that threads use in turns.
template <typename T>
class Exclusive {
 public:
  template <typename... Arguments>
  explicit Exclusive(Arguments&&... arguments) : object_(std::forward<Arguments>(arguments)...) {}

  template <typename Function>
  auto use(const Function& function) {
    const std::lock_guard lock(mutex_);
    return function(object_);
  }

  // For the members that T declares safe from any thread.
  T& without_waiting() { return object_; }

 private:
  std::mutex mutex_;
  T object_;
};

}  // namespace outcrop::text
