// The functions of rknn_api.h for the zero-copy flow.
#include <limits>
#include <utility>

#include "api/guard.h"
#include "api/memories.h"
#include "api/target.h"
#include "mem/cache_model.h"
#include "npu_driver/window.h"
#include "rknn_api.h"

namespace outcrop {
namespace {

using mem::Buffer;
using mem::SyncDirection;

struct MemoryCall {
  const char* function;
  rknn_context context;
  uint64_t size;
  int64_t offset = 0;
  bool needs_context = true;
};

// Without the context's lock, so that memory can be made while it runs.
Result<const SocInfo*> soc_of(const char* function, rknn_context handle) {
  if (const std::shared_ptr<matmul::Context> context = matmul_contexts().look_up(handle)) {
    RETURN_IF_ERROR(check_function(context->soc(), function));
    return &context->soc();
  }
  ASSIGN_OR_RETURN(const std::shared_ptr<Context> context, contexts().find(handle));
  RETURN_IF_ERROR(check_function(context->soc(), function));
  return &context->soc();
}

template <typename MakeBuffer>
rknn_tensor_mem* create_memory(const MemoryCall& call, MakeBuffer make_buffer) {
  rknn_tensor_mem* memory = nullptr;
  guarded(call.function, [&]() -> Status {
    const SocInfo* soc = nullptr;
    if (call.needs_context) {
      ASSIGN_OR_RETURN(soc, soc_of(call.function, call.context));
    }
    if (call.size == 0 || call.size > std::numeric_limits<uint32_t>::max() || call.offset < 0) {
      return Status::invalid_argument(
          "the size is {} and the offset {}; pass a size from 1 byte to under 4 GiB, and no "
          "negative offset",
          call.size, call.offset);
    }
    ASSIGN_OR_RETURN(const Checker::Mode check_mode, Checker::mode_from_environment());
    const auto size = static_cast<int64_t>(call.size);
    ASSIGN_OR_RETURN(std::shared_ptr<Buffer> buffer, make_buffer(call.offset + size));
    memory = memories().add({{std::move(buffer), call.offset, size}, check_mode, soc});
    return Status::ok();
  });
  return memory;
}

// On a board it is the NPU driver's memory. But with rocket each context has an address space of
// its own, so none could use that.
Result<std::shared_ptr<Buffer>> allocate_without_context(const MemoryRequest& request) {
  const npu_driver::Survey machine = Host::detect_quickly().machine;
  if (machine.node && machine.soc != nullptr &&
      machine.node->driver != npu_driver::Driver::kRocket) {
    const auto device = npu_driver::open_device(machine, *machine.soc);
    if (const std::shared_ptr<Buffer> buffer =
            device.is_ok()
                ? npu_driver::allocate_for_caller(*device.value(), 0, request, request.size)
                : nullptr) {
      return buffer;
    }
  }
  return Buffer::allocate(request.size, request.is_cacheable);
}

rknn_tensor_mem* allocate_memory(const char* function, rknn_context context, uint64_t size,
                                 uint64_t flags) {
  MemoryCall call = {function, context, size};
  call.needs_context = (flags & RKNN_MEM_FLAG_ALLOC_NO_CONTEXT) == 0;
  return create_memory(call, [&](int64_t end) -> Result<std::shared_ptr<Buffer>> {
    const MemoryRequest request = {end, (flags & RKNN_FLAG_MEMORY_NON_CACHEABLE) == 0,
                                   (flags & RKNN_FLAG_MEMORY_TRY_ALLOC_SRAM) != 0};
    if (!call.needs_context) {
      return allocate_without_context(request);
    }
    if (const std::shared_ptr<matmul::Context> owner = matmul_contexts().look_up(context)) {
      return owner->allocate(request);
    }
    ASSIGN_OR_RETURN(const std::shared_ptr<Context> owner, contexts().find(context));
    return owner->allocate(request);
  });
}

// Calls body(context, region) for a live context and live memory.
template <typename Body>
int with_memory(const char* function, rknn_context handle, rknn_tensor_mem* memory, Body body) {
  return with_context(function, handle, [&](Context& context) -> Status {
    ASSIGN_OR_RETURN(const MemoryTable::Entry entry, memories().find(memory));
    return body(context, entry.region);
  });
}

int destroy_memory(const char* function, rknn_context ctx, rknn_tensor_mem* mem) {
  return guarded(function, [&]() -> Status {
    const Result<MemoryTable::Entry> entry = memories().find(mem);
    if (!entry.is_ok() || entry.value().soc != nullptr) {
      RETURN_IF_ERROR(soc_of(function, ctx).status());
    }
    Status finding = Status::ok();
    if (entry.is_ok() && entry.value().check_mode != Checker::Mode::kOff &&
        mem::cache_model().has_unsynced_result(entry.value().region)) {
      finding = Checker(entry.value().check_mode)
                    .found(Fault::kOutputNotSynced,
                           "memory is destroyed with a result that was never synced; call "
                           "rknn_mem_sync with RKNN_MEMORY_SYNC_FROM_DEVICE before reading it");
    }
    RETURN_IF_ERROR(memories().remove(mem));
    return finding;
  });
}

}  // namespace

RKNN_EXPORT rknn_tensor_mem* rknn_create_mem(rknn_context ctx, uint32_t size) {
  return allocate_memory(__func__, ctx, size, RKNN_FLAG_MEMORY_FLAGS_DEFAULT);
}

RKNN_EXPORT rknn_tensor_mem* rknn_create_mem2(rknn_context ctx, uint64_t size,
                                              uint64_t alloc_flags) {
  return allocate_memory(__func__, ctx, size, alloc_flags);
}

RKNN_EXPORT rknn_tensor_mem* rknn_create_mem_from_fd(rknn_context ctx, int32_t fd, void* virt_addr,
                                                     uint32_t size, int32_t offset) {
  return create_memory({__func__, ctx, size, offset},
                       [&](int64_t end) { return Buffer::import(fd, virt_addr, end); });
}

RKNN_EXPORT rknn_tensor_mem* rknn_create_mem_from_phys(rknn_context ctx, uint64_t phys_addr,
                                                       void* virt_addr, uint32_t size) {
  return create_memory({__func__, ctx, size}, [&](int64_t end) {
    return Buffer::wrap_physical(phys_addr, virt_addr, end);
  });
}

RKNN_EXPORT rknn_tensor_mem* rknn_create_mem_from_mb_blk(rknn_context ctx, void* /*mb_blk*/,
                                                         int32_t /*offset*/) {
  const char* function = __func__;
  guarded(function, [&] { return soc_of(function, ctx).status(); });  // Every SoC refuses it.
  return nullptr;
}

RKNN_EXPORT int rknn_destroy_mem(rknn_context ctx, rknn_tensor_mem* mem) {
  return destroy_memory(__func__, ctx, mem);
}

// The spelling of header 1.2.0.
RKNN_EXPORT int rknn_destory_mem(rknn_context ctx, rknn_tensor_mem* mem) {
  return destroy_memory(__func__, ctx, mem);
}

RKNN_EXPORT int rknn_mem_sync(rknn_context context, rknn_tensor_mem* mem, rknn_mem_sync_mode mode) {
  const char* function = __func__;
  return guarded(function, [&]() -> Status {
    ASSIGN_OR_RETURN(const MemoryTable::Entry entry, memories().find(mem));
    if (entry.soc != nullptr && (context != 0 || entry.soc->runtime == Runtime::kMini)) {
      RETURN_IF_ERROR(soc_of(function, context).status());
    }
    const int bits = number_in(mode);
    if (bits < RKNN_MEMORY_SYNC_TO_DEVICE || bits > RKNN_MEMORY_SYNC_BIDIRECTIONAL) {
      return Status::invalid_argument("{} is no rknn_mem_sync_mode", bits);
    }
    RETURN_IF_ERROR(entry.region.sync(static_cast<SyncDirection>(bits)));
    entry.region.buffer->count_caller_sync();
    mem::cache_model().note_sync(entry.region, static_cast<SyncDirection>(bits));
    return Status::ok();
  });
}

RKNN_EXPORT int rknn_set_io_mem(rknn_context ctx, rknn_tensor_mem* mem, rknn_tensor_attr* attr) {
  return with_memory(__func__, ctx, mem, [&](Context& context, const mem::Region& region) {
    if (attr == nullptr) {
      return Status::invalid_argument("`attr` is NULL; pass the result of an attribute query");
    }
    return context.bind(region, *attr);
  });
}

RKNN_EXPORT int rknn_set_weight_mem(rknn_context ctx, rknn_tensor_mem* mem) {
  return with_memory(__func__, ctx, mem, [](Context& context, const mem::Region& region) {
    return context.outside_memory().set_weights(region);
  });
}

RKNN_EXPORT int rknn_set_internal_mem(rknn_context ctx, rknn_tensor_mem* mem) {
  return with_memory(__func__, ctx, mem, [](Context& context, const mem::Region& region) {
    return context.outside_memory().set_internal(region);
  });
}

}  // namespace outcrop
