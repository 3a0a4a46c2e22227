#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "base/status.h"
#include "core/context.h"
#include "rknn_api.h"

namespace outcrop {

// The live contexts. A handle is a serial number, never an address, so a stale or invented one is
// simply not found. Even with 32 bits, a number returns only after four billion others.
class ContextTable {
 public:
  rknn_context add(std::shared_ptr<Context> context);
  Result<std::shared_ptr<Context>> find(rknn_context handle) const;
  // The context itself ends with the last call that is using it.
  Status remove(rknn_context handle);

 private:
  // Far from the small numbers that an uninitialised variable tends to hold.
  static constexpr rknn_context kFirstHandle = 0x524B0001;

  mutable std::mutex mutex_;
  std::map<rknn_context, std::shared_ptr<Context>> contexts_;
  rknn_context next_ = kFirstHandle;
};

ContextTable& contexts();

}  // namespace outcrop
