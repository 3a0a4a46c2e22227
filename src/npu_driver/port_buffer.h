#pragma once

#include "npu_driver/plan.h"
#include "npu_driver/window.h"

namespace outcrop::npu_driver {

// Where the NPU finds one input or output of a context: in the caller's memory, or in its own.
class PortBuffer {
 public:
  // Borrows `plan` and `device`. `flags` are those of rknn_init.
  PortBuffer(const PortPlan& plan, Device& device, int domain, uint32_t flags);

  const PortPlan& plan() const { return *plan_; }
  const Window& window() const { return window_; }
  const InputForm& form() const { return *form_; }

  // As those of AcceleratorContext.
  bool attach(const mem::Region& region, const DataFormat& format);
  Result<Storage> storage_for(const DataFormat& given);
  Result<Storage> result();

  // Memory of its own, unless it has any.
  Status allocate();
  Status before_run();
  Status after_run();

 private:
  const InputForm& form_for(const DataFormat& given) const;
  Storage storage() const;
  bool is_attached() const { return window_.callers_buffer() != nullptr; }
  bool runs_sync_caller() const;
  bool can_work_in(const DataFormat& format) const;

  const PortPlan* plan_;
  Device* device_;
  int domain_;
  bool does_caller_sync_;
  Window window_;
  const InputForm* form_;
  const InputForm* padded_for_ = nullptr;
  // Of its own memory: an input has been written, or the NPU has written an output.
  bool needs_sync_ = false;
};

}  // namespace outcrop::npu_driver
