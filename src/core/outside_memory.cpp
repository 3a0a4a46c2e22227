#include "core/outside_memory.h"

namespace outcrop {
namespace {

Status check_size(const mem::Region& region, int64_t needed, std::string_view field) {
  if (region.size < needed) {
    return Status::invalid_argument(
        "the memory has {} bytes, but the model needs {}; take {} from RKNN_QUERY_MEM_SIZE",
        region.size, needed, field);
  }
  return Status::ok();
}

Status check_supplied(const mem::Region& region, bool is_owed, std::string_view function) {
  if (region ? region.buffer->is_gone() : is_owed) {
    return Status::error(RKNN_ERR_FAIL, "{}; call {} before the run",
                         region ? "memory that the context needs was destroyed"
                                : "a flag of rknn_init promised memory that is not set",
                         function);
  }
  return Status::ok();
}

}  // namespace

OutsideMemory::OutsideMemory(const ModelInfo& model, uint32_t flags)
    : weight_size_(model.weight_size),
      internal_size_(model.internal_size),
      may_set_weights_((flags & RKNN_FLAG_MEM_ALLOC_OUTSIDE) != 0),
      owes_internal_((flags & (RKNN_FLAG_MEM_ALLOC_OUTSIDE | RKNN_FLAG_INTERNAL_ALLOC_OUTSIDE)) !=
                     0),
      shares_weights_((flags & RKNN_FLAG_SHARE_WEIGHT_MEM) != 0) {}

Status OutsideMemory::set_weights(const mem::Region& region) {
  if (!may_set_weights_) {
    return Status::invalid_argument(
        "the context has weight memory of its own; pass RKNN_FLAG_MEM_ALLOC_OUTSIDE to rknn_init");
  }
  RETURN_IF_ERROR(check_size(region, weight_size_, "total_weight_size"));
  weights_ = region;
  return Status::ok();
}

Status OutsideMemory::set_internal(const mem::Region& region) {
  RETURN_IF_ERROR(check_size(region, internal_size_, "total_internal_size"));
  internal_ = region;
  return Status::ok();
}

int64_t OutsideMemory::inside_size() const {
  return (may_set_weights_ || shares_weights_ ? 0 : weight_size_) +
         (owes_internal_ ? 0 : internal_size_);
}

Status OutsideMemory::check_promises() const {
  const bool owes_weights = may_set_weights_ && !shares_weights_ && weight_size_ > 0;
  RETURN_IF_ERROR(check_supplied(weights_, owes_weights, "rknn_set_weight_mem"));
  return check_supplied(internal_, owes_internal_ && internal_size_ > 0, "rknn_set_internal_mem");
}

}  // namespace outcrop
