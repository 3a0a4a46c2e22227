#include "api/contexts.h"

#include <utility>

namespace outcrop {
namespace {

Status no_such_context(rknn_context handle) {
  return Status::error(RKNN_ERR_CTX_INVALID,
                       "{:#x} is no live context; pass a handle from rknn_init that has not been "
                       "destroyed",
                       handle);
}

}  // namespace

rknn_context ContextTable::add(std::shared_ptr<Context> context) {
  const std::lock_guard lock(mutex_);
  while (next_ == 0 || contexts_.count(next_) > 0) {
    ++next_;
  }
  contexts_.emplace(next_, std::move(context));
  return next_++;
}

Result<std::shared_ptr<Context>> ContextTable::find(rknn_context handle) const {
  const std::lock_guard lock(mutex_);
  const auto found = contexts_.find(handle);
  if (found == contexts_.end()) {
    return no_such_context(handle);
  }
  return found->second;
}

Status ContextTable::remove(rknn_context handle) {
  // Declared first, so that the context is freed after the lock is released.
  decltype(contexts_)::node_type removed;
  const std::lock_guard lock(mutex_);
  removed = contexts_.extract(handle);
  return removed.empty() ? no_such_context(handle) : Status::ok();
}

ContextTable& contexts() {
  // Never destroyed: programs call rknn_destroy from their own static destructors.
  static ContextTable& table = *new ContextTable;
  return table;
}

}  // namespace outcrop
