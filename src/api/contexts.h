#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "base/status.h"
#include "core/context.h"
#include "matmul/context.h"
#include "rknn_api.h"

namespace outcrop {

// A handle is a serial number, never an address, so a stale or invented one is simply not found.
// Even with 32 bits, a number returns only after four billion others. All tables draw from one
// count.
rknn_context next_handle();

// The live contexts of one kind.
template <typename Entry>
class ContextTable {
 public:
  // `maker` is the function that gives such handles.
  explicit ContextTable(const char* maker) : maker_(maker) {}

  rknn_context add(std::shared_ptr<Entry> context) {
    const std::lock_guard lock(mutex_);
    rknn_context handle = 0;
    while (handle == 0 || contexts_.count(handle) > 0) {
      handle = next_handle();
    }
    contexts_.emplace(handle, std::move(context));
    return handle;
  }

  // Null if there is none.
  std::shared_ptr<Entry> look_up(rknn_context handle) const {
    const std::lock_guard lock(mutex_);
    const auto found = contexts_.find(handle);
    return found == contexts_.end() ? nullptr : found->second;
  }

  Result<std::shared_ptr<Entry>> find(rknn_context handle) const {
    if (std::shared_ptr<Entry> context = look_up(handle)) {
      return context;
    }
    return no_such_context(handle);
  }

  // The entry itself ends with the last call that is using it.
  Status remove(rknn_context handle) {
    // Declared first, so that the context is freed after the lock is released.
    typename decltype(contexts_)::node_type removed;
    const std::lock_guard lock(mutex_);
    removed = contexts_.extract(handle);
    return removed.empty() ? no_such_context(handle) : Status::ok();
  }

 private:
  Status no_such_context(rknn_context handle) const {
    return Status::error(
        RKNN_ERR_CTX_INVALID,
        "{:#x} is no live context; pass a handle from {} that has not been destroyed", handle,
        maker_);
  }

  const char* maker_;
  mutable std::mutex mutex_;
  std::map<rknn_context, std::shared_ptr<Entry>> contexts_;
};

ContextTable<Context>& contexts();
ContextTable<matmul::Context>& matmul_contexts();

}  // namespace outcrop
