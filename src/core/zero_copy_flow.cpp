#include "core/zero_copy_flow.h"

#include <cstring>

#include "base/text.h"
#include "base/trace.h"
#include "core/caller_format.h"
#include "core/tensor_attr.h"
#include "mem/cache_model.h"

namespace outcrop {
namespace {

using mem::SyncDirection;

// The largest int8, a NaN as float16 and 3e38 as float32: hard to overlook in any result.
constexpr uint8_t kPoison = 0x7F;

}  // namespace

ZeroCopyFlow::ZeroCopyFlow(const Model& model, Executor& executor, Checker& checker, uint32_t flags)
    : executor_(executor), checker_(checker), flags_(flags), input_count_(model.inputs().size()) {
  for (const std::vector<Endpoint>* endpoints : {&model.inputs(), &model.outputs()}) {
    for (const Endpoint& endpoint : *endpoints) {
      bindings_.push_back({&endpoint});
    }
  }
}

// ---- Binding

// Nothing in an attribute tells its direction, so the name decides. The index only breaks a tie,
// as between long names that were cut alike.
Result<const Endpoint*> ZeroCopyFlow::find_endpoint(const rknn_tensor_attr& attr) const {
  const Endpoint* found = nullptr;
  for (const Binding& binding : bindings_) {
    if (!names(attr, *binding.endpoint)) {
      continue;
    }
    if (binding.endpoint->index() == attr.index) {
      return binding.endpoint;
    }
    if (found == nullptr) {
      found = binding.endpoint;
    }
  }
  if (found == nullptr) {
    return Status::error(RKNN_ERR_FAIL,
                         "no input or output is named '{}'; pass an attribute from rknn_query",
                         text_in(attr.name));
  }
  return found;
}

Result<DataFormat> ZeroCopyFlow::check(const Endpoint& endpoint, const mem::Region& region,
                                       const rknn_tensor_attr& attr) const {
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
  return format;
}

void ZeroCopyFlow::bind(const Endpoint& endpoint, const mem::Region& region,
                        const DataFormat& format) {
  const bool is_attached = executor_.attach(endpoint, region, format);
  binding_of(endpoint) = {&endpoint,
                          {region.buffer, region.offset, byte_size(endpoint, format)},
                          region.size,
                          format,
                          is_attached ? Worker::kAccelerator : Worker::kNone};
}

void ZeroCopyFlow::bind_tensor(const Endpoint& endpoint, const mem::Region& region,
                               const DataFormat& format, bool may_share) {
  bind(endpoint, region, format);
  Binding& binding = binding_of(endpoint);
  binding.is_tensor = true;
  if (!may_share) {
    executor_.attach(endpoint, {}, format);
    binding.worker = Worker::kNone;
  } else if (executor_.borrow(endpoint, region.data(), format)) {
    binding.worker = Worker::kCpu;
  }
}

void ZeroCopyFlow::unbind(const Endpoint& endpoint) {
  Binding& binding = binding_of(endpoint);
  if (binding.worker != Worker::kNone) {
    executor_.attach(endpoint, {}, binding.format);
  }
  binding = {&endpoint};
}

void ZeroCopyFlow::follow(ZeroCopyFlow& other) {
  for (size_t number = 0; number < bindings_.size(); ++number) {
    const Binding& theirs = other.bindings_[number];
    if (theirs.is_tensor) {
      other.unbind(*theirs.endpoint);
    }
    bindings_[number].is_owed = !bindings_[number].region && (theirs.region || theirs.is_owed);
  }
}

void ZeroCopyFlow::copy(const ZeroCopyFlow& other) {
  for (size_t number = 0; number < bindings_.size(); ++number) {
    const Binding& theirs = other.bindings_[number];
    if (theirs.region && !theirs.is_tensor) {
      bind(*bindings_[number].endpoint,
           {theirs.region.buffer, theirs.region.offset, theirs.given_size}, theirs.format);
    }
    bindings_[number].is_owed = theirs.is_owed;
  }
}

// ---- Runs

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
  if (binding.is_owed) {
    return Status::error(RKNN_ERR_FAIL,
                         "{} has no memory for the shapes now selected; call rknn_set_io_mem again",
                         binding.endpoint->describe());
  }
  if (!checker_.is_on() || !binding.region || binding.is_tensor) {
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
Status ZeroCopyFlow::read_input(const Binding& binding) {
  const mem::Region& region = binding.region;
  if (region.buffer->is_gone()) {
    return Status::error(RKNN_ERR_FAIL,
                         "the imported memory of {} was destroyed; bind other memory first",
                         binding.endpoint->describe());
  }
  if (binding.worker != Worker::kAccelerator) {
    RETURN_IF_ERROR(region.sync(SyncDirection::kBoth));
  }
  return binding.worker == Worker::kNone
             ? executor_.write_input(*binding.endpoint, binding.format, region.data())
             : Status::ok();
}

Status ZeroCopyFlow::read_inputs() {
  const TracedScope traced(Phase::kRun, "host", "inputs");
  for (const Binding& binding : bindings_) {
    RETURN_IF_ERROR(check_before_run(binding));
  }
  for (const Binding& binding : bindings_) {
    if (binding.region && binding.endpoint->is_input()) {
      RETURN_IF_ERROR(read_input(binding));
    } else if (binding.worker == Worker::kCpu) {
      RETURN_IF_ERROR(binding.region.sync(SyncDirection::kFromDevice));
    }
  }
  return Status::ok();
}

Status ZeroCopyFlow::write_output(const Binding& binding) {
  const mem::Region& region = binding.region;
  if (binding.worker == Worker::kNone) {
    RETURN_IF_ERROR(region.sync(SyncDirection::kFromDevice));
    if (checker_.is_on() && !binding.is_tensor) {
      std::memset(region.data(), kPoison, region.size);  // What stays is the padding.
    }
    RETURN_IF_ERROR(executor_.read_output(*binding.endpoint, binding.format, region.data()));
  }
  return binding.worker == Worker::kAccelerator ? Status::ok()
                                                : region.sync(SyncDirection::kToDevice);
}

Status ZeroCopyFlow::write_outputs() {
  const TracedScope traced(Phase::kRun, "host", "outputs");
  for (const Binding& binding : bindings_) {
    if (binding.endpoint->is_input() || !binding.region || binding.region.buffer->is_gone()) {
      continue;
    }
    RETURN_IF_ERROR(write_output(binding));
    if (checker_.is_on() && !binding.is_tensor) {
      mem::cache_model().note_device_write(binding.region, caller_owes_sync(binding));
    }
  }
  return Status::ok();
}

int64_t ZeroCopyFlow::copied_bytes() const {
  int64_t bytes = 0;
  for (const Binding& binding : bindings_) {
    bytes += binding.worker == Worker::kNone ? binding.region.size : 0;
  }
  return bytes;
}

}  // namespace outcrop
