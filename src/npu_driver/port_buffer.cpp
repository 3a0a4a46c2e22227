#include "npu_driver/port_buffer.h"

#include <algorithm>

namespace outcrop::npu_driver {

using mem::SyncDirection;

PortBuffer::PortBuffer(const PortPlan& plan, Device& device, int domain, uint32_t flags)
    : plan_(&plan),
      device_(&device),
      domain_(domain),
      does_caller_sync_(
          (flags & (plan.endpoint->is_input() ? RKNN_FLAG_DISABLE_FLUSH_INPUT_MEM_CACHE
                                              : RKNN_FLAG_DISABLE_FLUSH_OUTPUT_MEM_CACHE)) != 0),
      form_(&plan.stored) {}

const InputForm& PortBuffer::form_for(const DataFormat& given) const {
  return plan_->uint8 && given.encoding() == Encoding{DataType::kUInt8} ? *plan_->uint8
                                                                        : plan_->stored;
}

Storage PortBuffer::storage() const {
  const bool is_stored = form_ == &plan_->stored;
  return {window_.data(),
          {is_stored ? plan_->layout.type : DataType::kUInt8, is_stored,
           plan_->held_as.value_or(Arrangement{})}};
}

bool PortBuffer::can_work_in(const DataFormat& format) const {
  const Endpoint& endpoint = *plan_->endpoint;
  const bool needs_no_arithmetic =
      format.holds_stored_values(endpoint) || &form_for(format) != &plan_->stored;
  return needs_no_arithmetic && !plan_->needs_our_padding && plan_->held_as &&
         plan_->held_as->places_alike(format.arrangement, endpoint.image());
}

bool PortBuffer::attach(const mem::Region& region, const DataFormat& format) {
  const Window window = region && can_work_in(format)
                            ? Window::of_caller(*device_, domain_, region, plan_->size)
                            : Window();
  if (window) {
    window_ = window;
    form_ = &form_for(format);
  } else if (is_attached()) {
    window_ = {};
  }
  return is_attached();
}

Status PortBuffer::allocate() {
  if (!window_ || (is_attached() && window_.callers_buffer()->is_gone())) {
    ASSIGN_OR_RETURN(window_, Window::allocate(*device_, {plan_->own_size, domain_}));
    padded_for_ = nullptr;
    needs_sync_ = false;
  }
  return Status::ok();
}

Result<Storage> PortBuffer::storage_for(const DataFormat& given) {
  if (is_attached()) {
    window_ = {};
  }
  RETURN_IF_ERROR(allocate());
  form_ = &form_for(given);
  if (padded_for_ != form_ && plan_->layout.has_padding()) {
    for (int64_t start = 0; start < plan_->size; start += plan_->stride) {
      fill_padding(*form_, window_.data() + start, plan_->stride);
    }
  }
  padded_for_ = form_;
  needs_sync_ = true;
  return storage();
}

Result<Storage> PortBuffer::result() {
  RETURN_IF_ERROR(allocate());
  if (needs_sync_) {
    RETURN_IF_ERROR(window_.sync(SyncDirection::kFromDevice, 0, plan_->size));
    needs_sync_ = false;
  }
  return storage();
}

bool PortBuffer::runs_sync_caller() const {
  return is_attached() && !does_caller_sync_ && window_.callers_buffer()->is_cacheable();
}

Status PortBuffer::before_run() {
  RETURN_IF_ERROR(allocate());
  if (plan_->endpoint->is_input() && (is_attached() ? runs_sync_caller() : needs_sync_)) {
    RETURN_IF_ERROR(window_.sync(SyncDirection::kToDevice, 0, plan_->size));
    needs_sync_ = false;
  }
  return Status::ok();
}

// An output of our own is synced only if it is read.
Status PortBuffer::after_run() {
  if (plan_->endpoint->is_input()) {
    return Status::ok();
  }
  needs_sync_ = !runs_sync_caller();
  return needs_sync_ ? Status::ok() : window_.sync(SyncDirection::kFromDevice, 0, plan_->size);
}

}  // namespace outcrop::npu_driver
