#include "npu_driver/devices/rknpu.h"

#include <fcntl.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <mutex>

#include "base/mapping.h"
#include "npu_driver/devices/driver_error.h"
#include "npu_driver/devices/drm.h"

namespace outcrop::npu_driver {
namespace {

using rknpu::Action;
using rknpu::CreateArgument;
using rknpu::Request;

std::string version_text(uint32_t version) {
  constexpr uint32_t kStep = 100;
  return fmt::format("{}.{}.{}", version / kStep / kStep, version / kStep % kStep, version % kStep);
}

// The commands hold addresses of 32 bits.
bool is_addressable(const CreateArgument& facts) {
  return facts.address + facts.size - 1 <= UINT32_MAX;
}

// A buffer of the driver's. Importing one twice gives the same handle, which the first close ends.
struct Object {
  CreateArgument facts{};
  bool can_sync = true;
  bool needs_sync = true;
  UniqueFd dma_buf;  // In the misc form, the handle of a buffer that we allocated.
  std::optional<mem::Buffer::Identity> import_of;
  int users = 0;
};

class Rknpu final : public Device {
 public:
  Rknpu(RknpuNode node, int cores, uint32_t version)
      : node_(std::move(node)), cores_(cores), has_iommu_(node_.act(Action::kHasIommu) == 1U) {
    traits_.driver_version = version_text(version);
    traits_.has_uncached_memory = node_.is_drm();
    if (has_iommu_ && node_.is_drm() && version >= rknpu::kFirstVersionWithDomains &&
        node_.act(Action::kGetDomain)) {
      traits_.domains = rknpu::kDomains;
    }
  }

  Result<Memory> allocate(const Allocation& allocation) override;
  UniqueFd share(const mem::DeviceMemory& memory) override;
  Memory import(const mem::Buffer& buffer, int domain) override;
  Status run(Job& job) override;

  SramSizes sram_sizes() const override {
    return {node_.act(Action::kGetTotalSram).value_or(0),
            node_.act(Action::kGetFreeSram).value_or(0)};
  }

  void raise_priority() const override {
    constexpr int kNice = -19;
    node_.act(Action::kSetNice, static_cast<uint32_t>(kNice));
  }

 private:
  class Use;

  // The caller holds the lock of the objects.
  Status cannot_allocate(int error, const CreateArgument& asked) const {
    int64_t held = 0;
    for (const auto& [key, object] : objects_) {
      held += object.facts.domain == asked.domain ? static_cast<int64_t>(object.facts.size) : 0;
    }
    return allocation_error(error, static_cast<int64_t>(asked.size),
                            has_iommu_ ? std::optional(asked.domain) : std::nullopt, held);
  }
  int create(CreateArgument& argument) const;
  void destroy(const CreateArgument& facts) const;
  Result<Mapping> map(const CreateArgument& facts) const;
  std::optional<uint32_t> import_handle(int dma_buf, int domain) const;
  std::shared_ptr<Use> use(const CreateArgument& facts, UniqueFd dma_buf = {});
  void end_use(uint64_t object);
  rknpu::SubmitArgument describe(const Job& job) const;
  int submit(rknpu::SubmitArgument& argument) const;

  RknpuNode node_;
  int cores_;
  bool has_iommu_;
  std::atomic<bool> has_fences_{true};
  // Held from the kernel's answer to its entry here, and from the entry's end to the kernel's.
  std::recursive_mutex objects_mutex_;
  std::map<uint64_t, Object> objects_;
};

class Rknpu::Use final : public mem::DeviceMemory {
 public:
  Use(std::shared_ptr<Rknpu> device, Object& object) : device_(std::move(device)), object_(object) {
    ++object_.users;
    address_ = static_cast<uint32_t>(object.facts.address);
    domain_ = object.facts.domain;
    size_ = static_cast<int64_t>(object.facts.size);
  }
  Use(const Use&) = delete;
  Use& operator=(const Use&) = delete;
  ~Use() override {
    mapping_ = {};
    device_->end_use(object_.facts.object);
  }

  Object& object() const { return object_; }

  void adopt(Mapping mapping) {
    mapping_ = std::move(mapping);
    data_ = mapping_.data();
  }

  bool can_sync() const override { return object_.can_sync; }

  Status sync(mem::SyncDirection direction, int64_t offset, int64_t size) const override {
    size = std::min(size, size_ - offset);  // The driver does not check.
    if (!object_.needs_sync || size <= 0) {
      return Status::ok();
    }
    rknpu::SyncArgument argument = {static_cast<uint32_t>(direction), 0, object_.facts.object,
                                    static_cast<uint64_t>(offset), static_cast<uint64_t>(size)};
    const int error = device_->node_.send(Request::kSync, argument);
    return error == 0 ? Status::ok() : driver_error(error, "sync a buffer");
  }

 private:
  std::shared_ptr<Rknpu> device_;
  Object& object_;
  Mapping mapping_;
};

// ---- Memory

int Rknpu::create(CreateArgument& argument) const {
  const CreateArgument asked = argument;
  int error = 0;
  for (const unsigned size : rknpu::kCreateArgumentSizes) {
    argument = asked;
    error = node_.send(Request::kCreate, argument, size);
    // DRM fits a struct of any size. An old misc driver knows only its own.
    if (node_.is_drm() || (error != EINVAL && error != ENOTTY)) {
      break;
    }
  }
  return error;
}

void Rknpu::destroy(const CreateArgument& facts) const {
  rknpu::DestroyArgument argument = {facts.handle, 0, facts.object};
  node_.send(Request::kDestroy, argument);
}

// It takes over a new buffer of the driver's, also if it throws.
std::shared_ptr<Rknpu::Use> Rknpu::use(const CreateArgument& facts, UniqueFd dma_buf) {
  const bool is_new = objects_.count(facts.object) == 0;
  try {
    Object& object = objects_[facts.object];
    if (is_new) {
      object.facts = facts;
      object.dma_buf = std::move(dma_buf);
    }
    return std::make_shared<Use>(std::static_pointer_cast<Rknpu>(shared_from_this()), object);
  } catch (const std::bad_alloc&) {
    if (is_new) {
      destroy(facts);
      objects_.erase(facts.object);
    }
    throw;
  }
}

void Rknpu::end_use(uint64_t object) {
  const std::lock_guard lock(objects_mutex_);
  const auto found = objects_.find(object);
  if (--found->second.users == 0) {
    destroy(found->second.facts);
    objects_.erase(found);
  }
}

Result<Mapping> Rknpu::map(const CreateArgument& facts) const {
  const auto size = static_cast<int64_t>(facts.size);
  if (!node_.is_drm()) {
    return Mapping::create(static_cast<int>(facts.handle), size);
  }
  rknpu::MapArgument argument = {facts.handle, 0, 0};
  if (const int error = node_.send(Request::kMap, argument); error != 0) {
    return cannot_allocate(error, facts);
  }
  return Mapping::create(node_.fd(), size, static_cast<int64_t>(argument.offset));
}

Result<Memory> Rknpu::allocate(const Allocation& allocation) {
  const auto flag = [](bool is_set, uint32_t bit) { return is_set ? bit : 0; };
  CreateArgument plain{};
  plain.size = allocation.size;
  plain.domain = allocation.domain;
  plain.flags = flag(has_iommu_, rknpu::kScattered) |
                flag(allocation.holds_tasks, rknpu::kKernelMapping) |
                (allocation.is_cacheable ? rknpu::kCacheable : rknpu::kWriteCombining);
  CreateArgument facts = plain;
  facts.flags |= flag(allocation.prefers_sram, rknpu::kTrySram) |
                 flag(allocation.prefers_npu_buffer, rknpu::kTryNpuBuffer);
  const bool has_hints = facts.flags != plain.flags;

  const std::lock_guard lock(objects_mutex_);
  int error = create(facts);
  if (error == EINVAL && has_hints) {  // The driver may be older than they are.
    facts = plain;
    error = create(facts);
  }
  if (error != 0) {
    return cannot_allocate(error, plain);
  }
  const std::shared_ptr<Use> memory =
      use(facts, UniqueFd(node_.is_drm() ? -1 : static_cast<int>(facts.handle)));
  memory->object().needs_sync = allocation.is_cacheable;
  if (!is_addressable(facts)) {
    return cannot_allocate(ERANGE, plain);
  }
  ASSIGN_OR_RETURN(Mapping mapping, map(facts));
  memory->adopt(std::move(mapping));
  return Memory(memory);
}

UniqueFd Rknpu::share(const mem::DeviceMemory& memory) {
  const Object& object = static_cast<const Use&>(memory).object();
  return node_.is_drm() ? drm::export_handle(node_.fd(), object.facts.handle)
                        : UniqueFd(::fcntl(object.dma_buf.get(), F_DUPFD_CLOEXEC, 0));
}

// An import lands in the domain that the NPU is in, which any process may change at any time.
std::optional<uint32_t> Rknpu::import_handle(int dma_buf, int domain) const {
  constexpr int kAttempts = 3;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const std::optional<uint32_t> handle = drm::import_handle(node_.fd(), dma_buf);
    const auto has_handle = [&](const auto& entry) { return entry.second.facts.handle == handle; };
    if (!handle || traits_.domains == 1 ||
        std::any_of(objects_.begin(), objects_.end(), has_handle) ||
        node_.act(Action::kGetDomain) == static_cast<uint32_t>(domain)) {
      return handle;
    }
    drm::close_handle(node_.fd(), *handle);
    node_.act(Action::kSetDomain, domain);
  }
  return std::nullopt;
}

Memory Rknpu::import(const mem::Buffer& buffer, int domain) {
  // Without an IOMMU the driver takes the first page's address, and checks nothing.
  if (!buffer.is_dma_buf() || (!has_iommu_ && mem::may_be_scattered(buffer.fd()))) {
    return nullptr;
  }
  const std::lock_guard lock(objects_mutex_);
  const std::optional<uint32_t> handle =
      node_.is_drm() ? import_handle(buffer.fd(), domain) : static_cast<uint32_t>(buffer.fd());
  if (handle.value_or(0) == 0) {  // With the handle 0 the driver would allocate.
    return nullptr;
  }
  CreateArgument facts{};
  facts.handle = handle.value_or(0);
  facts.size = ::lseek64(buffer.fd(), 0, SEEK_END);  // All of it, for other wrappers too.
  facts.domain = domain;
  const auto known = std::find_if(objects_.begin(), objects_.end(), [&](const auto& entry) {
    return node_.is_drm() ? entry.second.facts.handle == facts.handle
                          : entry.second.import_of == buffer.identity();
  });
  if (known != objects_.end()) {
    return known->second.facts.domain == domain ? use(known->second.facts) : nullptr;
  }
  if (create(facts) != 0) {
    if (node_.is_drm()) {
      drm::close_handle(node_.fd(), facts.handle);
    }
    return nullptr;
  }
  const std::shared_ptr<Use> memory = use(facts);
  memory->object().can_sync = !node_.is_drm();
  if (mem::has_own_inode(buffer.fd())) {
    memory->object().import_of = buffer.identity();
  }
  return is_addressable(facts) ? memory : nullptr;
}

// ---- Jobs

rknpu::SubmitArgument Rknpu::describe(const Job& job) const {
  rknpu::SubmitArgument argument{};
  argument.flags = rknpu::kFetchCommands;
  if (job.may_overlap_tasks) {
    argument.flags |= rknpu::kOverlapTasks;
  }
  argument.timeout_ms = job.timeout_ms;
  argument.task_object = static_cast<const Use&>(*job.tasks).object().facts.object;
  argument.domain = job.tasks->domain();
  argument.fence_fd = -1;
  argument.range = {job.ranges[0].first, job.ranges[0].count};
  if (cores_ == 1) {
    return argument;
  }
  argument.core_mask = job.core_mask;
  argument.range.count = 0;
  const size_t first_slot =
      job.core_mask == RKNN_NPU_CORE_0_1_2 ? rknpu::SubmitArgument::kFirstSlotOfThreeCores : 0;
  for (size_t core = 0; core < job.ranges.size(); ++core) {
    argument.slots[first_slot + core] = {job.ranges[core].first, job.ranges[core].count};
    argument.range.count += job.ranges[core].count;
  }
  return argument;
}

// Tasks work in place, so a job that has begun is never sent again.
int Rknpu::submit(rknpu::SubmitArgument& argument) const {
  const rknpu::SubmitArgument asked = argument;
  int error = 0;
  do {
    argument = asked;
    error = node_.submit_once(argument);
  } while ((error == EINTR || error == EAGAIN) && argument.finished_tasks == 0);
  return error;
}

Status Rknpu::run(Job& job) {
  const Clock::time_point start = Clock::now();
  const bool wants_fence = job.fence != nullptr && has_fences_;
  rknpu::SubmitArgument argument = describe(job);
  if (wants_fence) {
    argument.flags |= rknpu::kFenceOut;
  }
  const int error = submit(argument);
  if (error == 0) {
    if (wants_fence) {
      *job.fence = UniqueFd(argument.fence_fd);
    }
    return Status::ok();
  }
  // EINVAL is also the answer for a job that waited in vain behind others.
  const bool is_late = Clock::now() - start >= std::chrono::milliseconds(job.timeout_ms);
  if (error == ETIMEDOUT || (error == EINVAL && is_late)) {
    if (error == ETIMEDOUT && node_.is_drm()) {
      job.finished_tasks = argument.finished_tasks;
    }
    return timeout_error(job.timeout_ms);
  }
  if (error == EINVAL && wants_fence) {  // The kernel was built without them.
    has_fences_ = false;
    return run(job);
  }
  return driver_error(error, "run a job");
}

}  // namespace

Result<std::shared_ptr<Device>> open_rknpu(RknpuNode node, int cores) {
  rknpu::ActionArgument version = {Action::kGetDriverVersion, 0};
  if (const int error = node.send(Request::kAction, version); error != 0) {
    return driver_error(error, "tell its version");
  }
  if (version.value < rknpu::kOldestVersion) {
    return Status::error(RKNN_ERR_DEVICE_UNMATCH,
                         "the rknpu driver has the version {}; install a kernel with {} or later",
                         version_text(version.value), version_text(rknpu::kOldestVersion));
  }
  return std::shared_ptr<Device>(std::make_shared<Rknpu>(std::move(node), cores, version.value));
}

}  // namespace outcrop::npu_driver
