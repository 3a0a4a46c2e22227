#include "core/zero_copy_flow.h"

#include <cstring>

#include "core/caller_format.h"
#include "mem/cache_model.h"

namespace outcrop {
namespace {

using mem::SyncDirection;

// The largest int8, a NaN as float16 and 3e38 as float32: hard to overlook in any result.
constexpr uint8_t kPoison = 0x7F;

std::string_view name_in(const rknn_tensor_attr& attr) {
  return {attr.name, strnlen(attr.name, sizeof(attr.name) - 1)};
}

}  // namespace

ZeroCopyFlow::ZeroCopyFlow(const Model& model, Executor& executor, Checker& checker, uint32_t flags)
    : executor_(executor), checker_(checker), flags_(flags) {
  for (const Endpoint& input : model.inputs()) {
    inputs_.push_back({&input, {}, {}});
  }
  for (const Endpoint& output : model.outputs()) {
    outputs_.push_back({&output, {}, {}});
  }
}

// Nothing in an attribute tells its direction, so the name decides. The index only breaks a tie,
// as between long names that were cut alike.
ZeroCopyFlow::Binding* ZeroCopyFlow::find_binding(const rknn_tensor_attr& attr) {
  Binding* found = nullptr;
  for (std::vector<Binding>* bindings : {&inputs_, &outputs_}) {
    for (Binding& binding : *bindings) {
      const std::string_view name = binding.endpoint->tensor().name;
      if (name.substr(0, sizeof(attr.name) - 1) != name_in(attr)) {
        continue;
      }
      if (binding.endpoint->index() == attr.index) {
        return &binding;
      }
      found = found == nullptr ? &binding : found;
    }
  }
  return found;
}

Status ZeroCopyFlow::bind(const mem::Region& region, const rknn_tensor_attr& attr) {
  Binding* binding = find_binding(attr);
  if (binding == nullptr) {
    return Status::error(RKNN_ERR_FAIL,
                         "no input or output is named '{}'; pass an attribute from rknn_query",
                         name_in(attr));
  }
  const Endpoint& endpoint = *binding->endpoint;
  ASSIGN_OR_RETURN(const DataFormat format, format_of(endpoint, attr, checker_));
  if (region.size < byte_size(endpoint, format)) {
    return Status::error(RKNN_ERR_FAIL,
                         "the memory for {} has {} bytes, but {} in that layout needs {} with its "
                         "padding; allocate size_with_stride of {}, scaled to the type",
                         endpoint.describe(), region.size, name_of(format.type),
                         byte_size(endpoint, format),
                         endpoint.is_input() ? "RKNN_QUERY_NATIVE_INPUT_ATTR"
                                             : "the native output query for that layout");
  }
  binding->is_attached = executor_.attach(endpoint, region, format);
  binding->format = format;
  binding->region = {region.buffer, region.offset, byte_size(endpoint, format)};
  return Status::ok();
}

bool ZeroCopyFlow::caller_owes_sync(const Binding& binding) const {
  const mem::Buffer& buffer = *binding.region.buffer;
  if (buffer.origin() != mem::Buffer::Origin::kAllocated) {
    // The caller owes it for all imports. But a camera may fill a real dma-buf, and the caller may
    // sync it by the kernel's own call. Neither can be seen from here.
    return !buffer.is_dma_buf();
  }
  const uint32_t flag = binding.endpoint->is_input() ? RKNN_FLAG_DISABLE_FLUSH_INPUT_MEM_CACHE
                                                     : RKNN_FLAG_DISABLE_FLUSH_OUTPUT_MEM_CACHE;
  return buffer.is_cacheable() && (flags_ & flag) != 0;
}

Status ZeroCopyFlow::check_before_run(const Binding& binding) {
  if (!checker_.is_on() || !binding.region) {
    return Status::ok();
  }
  const Endpoint& endpoint = *binding.endpoint;
  const std::string& name = endpoint.tensor().name;
  mem::CacheModel& cache = mem::cache_model();
  if (binding.region.buffer->is_destroyed()) {
    return checker_.found(Fault::kDestroyedWhileBound,
                          "the memory of '{}' was destroyed; bind other memory before a run", name);
  }
  if (!endpoint.is_input()) {
    return !cache.has_unsynced_result(binding.region)
               ? Status::ok()
               : checker_.found(Fault::kOutputNotSynced,
                                "the last result of '{}' was never synced; call rknn_mem_sync with "
                                "RKNN_MEMORY_SYNC_FROM_DEVICE after each run",
                                name);
  }
  cache.note_device_read(binding.region);
  if (!caller_owes_sync(binding)) {
    cache.note_sync(binding.region, SyncDirection::kToDevice);
  } else if (cache.has_unsynced_write(binding.region)) {
    return checker_.found(Fault::kInputNotSynced,
                          "the memory of '{}' changed, but was not synced; call rknn_mem_sync with "
                          "RKNN_MEMORY_SYNC_TO_DEVICE after writing it",
                          name);
  }
  return Status::ok();
}

// Memory that is not attached is read and written through the CPU's cache, in a device's stead. So
// it is synced for that access, whatever the flags say.
Status ZeroCopyFlow::read_inputs() {
  for (const std::vector<Binding>* bindings : {&inputs_, &outputs_}) {
    for (const Binding& binding : *bindings) {
      RETURN_IF_ERROR(check_before_run(binding));
    }
  }
  for (const auto& [endpoint, region, format, is_attached] : inputs_) {
    if (region && region.buffer->is_gone()) {
      return Status::error(RKNN_ERR_FAIL,
                           "the imported memory of {} was destroyed; bind other memory first",
                           endpoint->describe());
    }
    if (region && !is_attached) {
      RETURN_IF_ERROR(region.sync(SyncDirection::kBoth));
      RETURN_IF_ERROR(executor_.write_input(*endpoint, format, region.data()));
    }
  }
  return Status::ok();
}

Status ZeroCopyFlow::write_output(const Binding& binding) {
  const mem::Region& region = binding.region;
  RETURN_IF_ERROR(region.sync(SyncDirection::kFromDevice));
  if (checker_.is_on()) {
    std::memset(region.data(), kPoison, region.size);  // What stays is the padding.
  }
  RETURN_IF_ERROR(executor_.read_output(*binding.endpoint, binding.format, region.data()));
  return region.sync(SyncDirection::kToDevice);
}

Status ZeroCopyFlow::write_outputs() {
  for (const Binding& binding : outputs_) {
    if (!binding.region || binding.region.buffer->is_gone()) {
      continue;
    }
    if (!binding.is_attached) {
      RETURN_IF_ERROR(write_output(binding));
    }
    if (checker_.is_on()) {
      mem::cache_model().note_device_write(binding.region, caller_owes_sync(binding));
    }
  }
  return Status::ok();
}

}  // namespace outcrop
