#include "virtual_npu/rknpu.h"

#include <fcntl.h>

#include "virtual_npu/drm_file.h"
#include "virtual_npu/rknpu_jobs.h"
#include "virtual_npu/rknpu_state.h"
#include "virtual_npu/trace.h"

namespace outcrop::virtual_npu {
namespace {

enum RequestNumber : unsigned { kAction, kSubmit, kMemCreate, kMemMap, kMemDestroy, kMemSync };

enum MemoryFlag : uint32_t { kCacheable = 0x002, kKernelMapping = 0x008 };

// The fields have the kernel's names.
struct RknpuAction {
  uint32_t flags;
  uint32_t value;
};

struct MemCreate {
  uint32_t handle;
  uint32_t flags;
  uint64_t size;
  uint64_t obj_addr;
  uint64_t dma_addr;
  uint64_t sram_size;
  int32_t iommu_domain_id;
  uint32_t core_mask;
};

struct MemMap {
  uint32_t handle;
  uint32_t reserved;
  uint64_t offset;
};

struct MemDestroy {
  uint32_t handle;
  uint32_t reserved;
  uint64_t obj_addr;
};

struct MemSync {
  uint32_t flags;
  uint32_t reserved;
  uint64_t obj_addr;
  uint64_t offset;
  uint64_t size;
};

// ---- Both forms

int stale_pointer(std::string_view request) {
  return complain(EFAULT,
                  fmt::format("{} names no live buffer; that can crash a real kernel", request));
}

int check_create(const MemCreate& create) {
  constexpr uint32_t kOldFlags = 0x1FF;
  constexpr uint32_t kNewFlags = 0x7FF;
  trace("MEM_CREATE", R"(, "size": {}, "flags": {})", create.size, create.flags);
  return (create.flags & ~(RknpuState::has_domains() ? kNewFlags : kOldFlags)) != 0 ? EINVAL : 0;
}

void report(const std::shared_ptr<Buffer>& buffer, MemCreate& create) {
  RknpuState::get().publish(buffer);
  create.size = buffer->pages()->size();
  create.obj_addr = buffer->serial();
  create.dma_addr = buffer->address();
  create.sram_size = 0;
}

int sync(const MemSync& sync) {
  constexpr uint32_t kToDevice = 1;
  constexpr uint32_t kFromDevice = 2;
  const std::shared_ptr<Buffer> buffer = RknpuState::get().find(sync.obj_addr);
  if (!buffer) {
    return stale_pointer("MEM_SYNC");
  }
  trace("MEM_SYNC", R"(, "flags": {}, "address": {}, "size": {})", sync.flags,
        buffer->address() + sync.offset, sync.size);
  Pages& pages = *buffer->pages();
  if ((buffer->flags & kCacheable) == 0) {
    return EINVAL;
  }
  if (!pages.bytes().holds(sync.offset, sync.size)) {
    return complain(EINVAL, fmt::format("MEM_SYNC covers {} bytes from {}, but the buffer has {}",
                                        sync.size, sync.offset, pages.size()));
  }
  if ((sync.flags & kToDevice) != 0) {
    pages.sync_to_device(static_cast<int64_t>(sync.offset), static_cast<int64_t>(sync.size));
  }
  if ((sync.flags & kFromDevice) != 0) {
    pages.sync_from_device(static_cast<int64_t>(sync.offset), static_cast<int64_t>(sync.size));
  }
  return 0;
}

int submit(RknpuSubmit& submit) {
  const std::shared_ptr<Buffer> tasks = RknpuState::get().find(submit.task_obj_addr);
  if (!tasks) {
    return stale_pointer("SUBMIT");
  }
  if ((tasks->flags & kKernelMapping) == 0) {
    return complain(EFAULT, "the task buffer lacks KERNEL_MAPPING; that crashes a real kernel");
  }
  const std::shared_ptr<Domain> domain = RknpuState::get().enter(submit.iommu_domain_id);
  return domain ? run_rknpu_job(submit, *tasks, *domain) : EINVAL;
}

int serve_common(unsigned number, const Request& request) {
  switch (number) {
    case kAction:
      return request.serve<RknpuAction>([](RknpuAction& action) {
        trace("ACTION", R"(, "action": {})", action.flags);
        return RknpuState::get().act(action.flags, action.value);
      });
    case kSubmit: return request.serve<RknpuSubmit>(submit);
    case kMemSync: return request.serve<MemSync>(sync);
    default: return EINVAL;
  }
}

// ---- The DRM form

class RknpuDrm final : public DrmFile {
 public:
  RknpuDrm() : DrmFile("rknpu", board()->version) {}

 private:
  std::shared_ptr<Domain> domain_for_imports() override { return RknpuState::get().current(); }

  // For a handle that exists, it only reports.
  int create(MemCreate& create) {
    if (const int error = check_create(create); error != 0) {
      return error;
    }
    std::shared_ptr<Buffer> buffer = find(create.handle);
    if (!buffer) {
      const std::shared_ptr<Domain> domain = RknpuState::get().enter(create.iommu_domain_id);
      if (!domain || create.size == 0) {
        return EINVAL;
      }
      const Caching caching =
          (create.flags & kCacheable) != 0 ? Caching::kCached : Caching::kUncached;
      buffer = Buffer::allocate(static_cast<int64_t>(create.size), caching, domain);
      if (!buffer) {
        return ENOMEM;
      }
      buffer->flags = create.flags;
      create.handle = add(buffer);
    }
    report(buffer, create);
    return 0;
  }

  int serve(unsigned number, const Request& request) override {
    switch (number) {
      case kMemCreate:
        return request.serve<MemCreate>([&](MemCreate& argument) { return create(argument); });
      case kMemMap:
        trace("MEM_MAP", "");
        return request.serve<MemMap>([&](MemMap& map) {
          const std::shared_ptr<Buffer> buffer = find(map.handle);
          map.offset = buffer ? buffer->serial() : 0;
          return buffer ? 0 : EINVAL;
        });
      case kMemDestroy:
        trace("MEM_DESTROY", "");
        return request.serve<MemDestroy>(
            [&](const MemDestroy& destroy) { return remove(destroy.handle) ? 0 : EINVAL; });
      default: return serve_common(number, request);
    }
  }
};

// ---- The misc form

class RknpuMisc final : public OpenFile {
 public:
  int ioctl(const Request& request) override {
    constexpr unsigned kLetter = 'r';
    if (request.letter() != kLetter) {
      return ENOTTY;
    }
    switch (request.number()) {
      case kMemCreate:
        if (!takes_size(request.size())) {
          return EINVAL;
        }
        return request.serve<MemCreate>([&](MemCreate& argument) { return create(argument); });
      case kMemDestroy:
        trace("MEM_DESTROY", "");
        return request.serve<MemDestroy>([&](const MemDestroy& destroy) {
          const std::lock_guard lock(mutex_);
          return buffers_.erase(destroy.obj_addr) > 0 ? 0 : stale_pointer("MEM_DESTROY");
        });
      default: return serve_common(request.number(), request);
    }
  }

 private:
  // Old versions compare the whole request, and so its size.
  static bool takes_size(size_t size) {
    constexpr int kFirstWithSram = 800;
    const size_t own = board()->version.number < kFirstWithSram
                           ? offsetof(MemCreate, sram_size)
                           : offsetof(MemCreate, iommu_domain_id);
    return RknpuState::has_domains() || size == own;
  }

  // The handle is a dma-buf. Memory comes from a heap, and is always cached.
  int create(MemCreate& create) {
    const bool is_import = static_cast<int>(create.handle) > 0;
    const std::shared_ptr<Pages> pages =
        is_import ? Pages::of(static_cast<int>(create.handle)) : nullptr;
    if (check_create(create) != 0 || (is_import ? !pages : create.size == 0)) {
      return EINVAL;
    }
    const std::shared_ptr<Domain> domain = RknpuState::get().current();
    const std::shared_ptr<Buffer> buffer =
        is_import ? Buffer::import(pages, domain)
                  : Buffer::allocate(static_cast<int64_t>(create.size), Caching::kCached, domain);
    const int fd = !buffer     ? -1
                   : is_import ? static_cast<int>(create.handle)
                               : ::fcntl(buffer->pages()->fd(), F_DUPFD_CLOEXEC, 0);
    if (fd < 0) {
      return ENOMEM;
    }
    buffer->flags = create.flags | kCacheable;
    create.handle = fd;
    report(buffer, create);
    const std::lock_guard lock(mutex_);
    buffers_[buffer->serial()] = buffer;
    return 0;
  }

  std::mutex mutex_;
  std::map<uint64_t, std::shared_ptr<Buffer>> buffers_;
};

}  // namespace

std::shared_ptr<OpenFile> open_rknpu_drm() { return std::make_shared<RknpuDrm>(); }
std::shared_ptr<OpenFile> open_rknpu_misc() { return std::make_shared<RknpuMisc>(); }

}  // namespace outcrop::virtual_npu
