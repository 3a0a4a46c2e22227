#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

#include "text/base/error.h"

namespace outcrop::text {

// One count serves all kinds of handle, so that none is used twice or passes for another kind.
inline uint64_t new_handle() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

// The live objects of one kind. A call shares its object, so that a destroy on another thread
// cannot free it under the call.
template <typename T>
class Handles {
 public:
  explicit Handles(const char* kind) : kind_(kind) {}

  uint64_t add(std::shared_ptr<T> object) {
    const std::lock_guard lock(mutex_);
    return objects_.emplace(new_handle(), std::move(object)).first->first;
  }

  std::shared_ptr<T> find(uint64_t handle) {
    const std::lock_guard lock(mutex_);
    return entry_of(handle)->second;
  }

  void remove(uint64_t handle) {
    std::shared_ptr<T> removed;  // Declared first, so that it is freed after the lock is released.
    const std::lock_guard lock(mutex_);
    const auto entry = entry_of(handle);
    removed = std::move(entry->second);
    objects_.erase(entry);
  }

 private:
  auto entry_of(uint64_t handle) {
    const auto entry = objects_.find(handle);
    if (entry == objects_.end()) {
      throw Error(RKNN_ERR_CTX_INVALID, concatenate("the handle ", handle, " is no ", kind_,
                                                    ", or is destroyed already"));
    }
    return entry;
  }

  const char* kind_;
  std::mutex mutex_;
  std::map<uint64_t, std::shared_ptr<T>> objects_;
};

}  // namespace outcrop::text
