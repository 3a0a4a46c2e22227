#include "npu_driver/devices/rocket.h"

#include <fcntl.h>
#include <libdrm/drm.h>

#include <algorithm>
#include <chrono>
#include <mutex>

#include "base/ioctl.h"
#include "base/mapping.h"
#include "npu_driver/devices/driver_error.h"
#include "npu_driver/devices/drm.h"

namespace outcrop::npu_driver {
namespace {

// Then the kernel resets the core, and tells nobody.
constexpr std::chrono::milliseconds kLongestJob{500};

// ---- The driver's requests

struct CreateArgument {
  uint32_t size;
  uint32_t handle;
  uint64_t address;
  uint64_t offset;
};

struct TaskArgument {
  uint32_t address;
  uint32_t word_count;
};

struct JobArgument {
  uint64_t tasks;
  uint64_t read_handles;
  uint64_t written_handles;
  uint32_t task_count;
  uint32_t task_size;
  uint32_t read_count;
  uint32_t written_count;
};

struct SubmitArgument {
  uint64_t jobs;
  uint32_t job_count;
  uint32_t job_size;
  uint64_t reserved;
};

struct PrepareArgument {
  uint32_t handle;
  uint32_t reserved;
  int64_t deadline_ns;
};

struct FinishArgument {
  uint32_t handle;
  uint32_t reserved;
};

constexpr unsigned long kCreate = DRM_IOWR(DRM_COMMAND_BASE + 0, CreateArgument);
constexpr unsigned long kSubmit = DRM_IOW(DRM_COMMAND_BASE + 1, SubmitArgument);
constexpr unsigned long kPrepare = DRM_IOW(DRM_COMMAND_BASE + 2, PrepareArgument);
constexpr uint32_t kFinishNumber = DRM_COMMAND_BASE + 3;
constexpr unsigned long kFinish = DRM_IOW(kFinishNumber, FinishArgument);

// ---- Buffers

class RocketMemory final : public mem::DeviceMemory {
 public:
  explicit RocketMemory(std::shared_ptr<const UniqueFd> fd) : fd_(std::move(fd)) {}
  RocketMemory(const RocketMemory&) = delete;
  RocketMemory& operator=(const RocketMemory&) = delete;
  ~RocketMemory() override {
    mapping_ = {};
    if (handle_ != 0) {
      drm::close_handle(fd_->get(), handle_);
    }
  }

  uint32_t handle() const { return handle_; }

  Status adopt(const CreateArgument& facts) {
    handle_ = facts.handle;
    address_ = static_cast<uint32_t>(facts.address);
    size_ = facts.size;
    ASSIGN_OR_RETURN(mapping_,
                     Mapping::create(fd_->get(), size_, static_cast<int64_t>(facts.offset)));
    data_ = mapping_.data();
    return Status::ok();
  }

  // For the jobs that write it. Then the CPU sees all of it anew.
  Status wait(int timeout_ms) const {
    // The clock is CLOCK_MONOTONIC, in which the driver counts.
    const Clock::time_point deadline = Clock::now() + std::chrono::milliseconds(timeout_ms);
    PrepareArgument argument = {handle_, 0,
                                std::chrono::nanoseconds(deadline.time_since_epoch()).count()};
    if (retried_ioctl(fd_->get(), kPrepare, &argument) >= 0) {
      return Status::ok();
    }
    return errno == ETIMEDOUT || errno == EBUSY ? timeout_error(timeout_ms)
                                                : driver_error(errno, "wait for a job");
  }

  // The driver knows no ranges.
  Status sync(mem::SyncDirection direction, int64_t /*offset*/, int64_t /*size*/) const override {
    FinishArgument argument = {handle_, 0};
    if (direction != mem::SyncDirection::kFromDevice &&
        retried_ioctl(fd_->get(), kFinish, &argument) < 0) {
      return driver_error(errno, "sync a buffer");
    }
    return direction == mem::SyncDirection::kToDevice ? Status::ok() : wait(kDefaultTimeoutMs);
  }

 private:
  std::shared_ptr<const UniqueFd> fd_;
  uint32_t handle_ = 0;  // No buffer has this one.
  Mapping mapping_;
};

// ---- The device

class Rocket final : public Device {
 public:
  Rocket(UniqueFd fd, std::string path, std::string version)
      : fd_(std::make_shared<UniqueFd>(std::move(fd))), path_(std::move(path)) {
    traits_.driver_version = std::move(version);
    traits_.starts_each_task = true;
  }

  // A descriptor stays on one core, so contexts run in parallel only with one each.
  Result<std::shared_ptr<Device>> for_context() override {
    UniqueFd fd(::open(path_.c_str(), O_RDWR | O_CLOEXEC));
    if (!fd.is_valid()) {
      return driver_error(errno, "open " + path_);
    }
    const auto device = std::make_shared<Rocket>(std::move(fd), path_, traits_.driver_version);
    ASSIGN_OR_RETURN(device->marker_, device->create(1));
    return std::shared_ptr<Device>(device);
  }

  Result<Memory> allocate(const Allocation& allocation) override {
    ASSIGN_OR_RETURN(const Memory memory, create(allocation.size));
    return memory;
  }

  UniqueFd share(const mem::DeviceMemory& memory) override {
    return drm::export_handle(fd_->get(), static_cast<const RocketMemory&>(memory).handle());
  }

  // Only the buffers that it has created have an address.
  Memory import(const mem::Buffer& /*buffer*/, int /*domain*/) override { return nullptr; }

  Status run(Job& job) override;

 private:
  Result<std::shared_ptr<RocketMemory>> create(int64_t size) const;
  void list(const Job& job);

  std::shared_ptr<const UniqueFd> fd_;
  std::string path_;
  // Every job claims to write it. Waiting for it costs less than for a real output.
  std::shared_ptr<RocketMemory> marker_;
  std::mutex job_mutex_;
  std::vector<TaskArgument> tasks_;
  std::vector<uint32_t> handles_;
};

Result<std::shared_ptr<RocketMemory>> Rocket::create(int64_t size) const {
  const int64_t whole_pages = round_up(size, ::sysconf(_SC_PAGESIZE));
  if (whole_pages > UINT32_MAX) {
    return allocation_error(ERANGE, size, 0);
  }
  // First, or its failure would lose the buffer.
  auto memory = std::make_shared<RocketMemory>(fd_);
  CreateArgument facts = {static_cast<uint32_t>(whole_pages), 0, 0, 0};
  if (retried_ioctl(fd_->get(), kCreate, &facts) < 0) {
    return allocation_error(errno, size, 0);
  }
  RETURN_IF_ERROR(memory->adopt(facts));
  return memory;
}

// All buffers count as written. That orders nothing more, since our jobs run one by one.
void Rocket::list(const Job& job) {
  const Bytes records(job.tasks->data(), job.tasks->size());
  tasks_.clear();
  for (uint32_t index = job.ranges[0].first; index < job.ranges[0].end(); ++index) {
    const auto task = records.element<TaskRecord>(index);
    tasks_.push_back({static_cast<uint32_t>(task.byte_position),
                      static_cast<uint32_t>(task.word_count + kTrailerWords)});
  }
  handles_.assign(1, marker_->handle());
  for (const mem::DeviceMemory* buffer : *job.buffers) {
    if (buffer != nullptr) {
      handles_.push_back(static_cast<const RocketMemory*>(buffer)->handle());
    }
  }
  std::sort(handles_.begin(), handles_.end());
  handles_.erase(std::unique(handles_.begin(), handles_.end()), handles_.end());
}

Status Rocket::run(Job& job) {
  const std::lock_guard lock(job_mutex_);
  list(job);
  JobArgument described{};
  described.tasks = reinterpret_cast<uintptr_t>(tasks_.data());
  described.task_count = static_cast<uint32_t>(tasks_.size());
  described.task_size = sizeof(TaskArgument);
  described.written_handles = reinterpret_cast<uintptr_t>(handles_.data());
  described.written_count = static_cast<uint32_t>(handles_.size());
  SubmitArgument argument = {reinterpret_cast<uintptr_t>(&described), 1, sizeof(described), 0};
  if (retried_ioctl(fd_->get(), kSubmit, &argument) < 0) {
    return driver_error(errno, "run a job");
  }
  const Clock::time_point start = Clock::now();
  RETURN_IF_ERROR(marker_->wait(job.timeout_ms));
  // The time is the only sign of a reset, and a false alarm is better than a wrong result.
  return Clock::now() - start < kLongestJob ? Status::ok() : timeout_error(kLongestJob.count());
}

}  // namespace

std::shared_ptr<Device> open_rocket(UniqueFd fd, std::string path, std::string version) {
  return std::make_shared<Rocket>(std::move(fd), std::move(path), std::move(version));
}

}  // namespace outcrop::npu_driver
