#include "virtual_npu/rocket.h"

#include <set>
#include <thread>

#include "npu_sim/core.h"
#include "virtual_npu/drm_file.h"
#include "virtual_npu/faults.h"
#include "virtual_npu/trace.h"

namespace outcrop::virtual_npu {
namespace {

using Clock = std::chrono::steady_clock;

enum RequestNumber : unsigned { kCreateBo, kSubmit, kPrepBo, kFiniBo };

// The fields have the kernel's names.
struct CreateBo {
  uint32_t size;
  uint32_t handle;
  uint64_t dma_address;
  uint64_t offset;
};

struct Submit {
  uint64_t jobs;
  uint32_t job_count;
  uint32_t job_struct_size;
  uint64_t reserved;
};

struct Job {
  uint64_t tasks;
  uint64_t in_bo_handles;
  uint64_t out_bo_handles;
  uint32_t task_count;
  uint32_t task_struct_size;
  uint32_t in_bo_handle_count;
  uint32_t out_bo_handle_count;
};

struct Task {
  uint32_t regcmd;
  uint32_t regcmd_count;
};

// FINI_BO has only the first two fields.
struct PrepBo {
  uint32_t handle;
  uint32_t reserved;
  int64_t timeout_ns;
};

template <typename Element>
Element element_at(uint64_t pointer, uint64_t index, uint64_t size = sizeof(Element)) {
  return load_unaligned<Element>(
      bit_cast<const void*>(static_cast<uintptr_t>(pointer + index * size)));
}

// Another process's job may have run on the core at any time, so no task may inherit a register.
Status run_tasks(const Job& job, const npu_sim::AddressSpace& memory) {
  const auto core = std::make_unique<npu_sim::Core>(*board()->npu, *board()->kernels);
  for (uint32_t index = 0; index < job.task_count; ++index) {
    const auto task = element_at<Task>(job.tasks, index, job.task_struct_size);
    const std::string place = fmt::format("task {}", index);
    core->forget_registers();
    core->start_chain({task.regcmd, task.regcmd_count});
    RETURN_IF_ERROR(core->run_next_task(memory).within(place));
    if (core->is_chained()) {
      return Status::invalid_model("{} is chained to another, which stalls the job", place);
    }
    if ((core->last_enable_mask() & npu_block::kPooling) != 0) {
      return Status::invalid_model("{} ends in the pooling block, which the driver misses", place);
    }
  }
  return Status::ok();
}

class Rocket final : public DrmFile {
 public:
  Rocket() : DrmFile("rocket", {}) {}

 private:
  // An imported buffer has no address that a program could learn.
  std::shared_ptr<Domain> domain_for_imports() override { return std::make_shared<Domain>(1); }

  int create(CreateBo& create) {
    trace("CREATE_BO", R"(, "size": {})", create.size);
    if (create.size == 0) {
      return EINVAL;
    }
    const std::shared_ptr<Buffer> buffer = Buffer::allocate(create.size, Caching::kCached, domain_);
    if (!buffer) {
      return ENOMEM;
    }
    create = {create.size, add(buffer), buffer->address(), buffer->serial()};
    return 0;
  }

  Status check_handles(const Job& job) const {
    std::set<uint32_t> handles;
    for (uint32_t index = 0; index < job.in_bo_handle_count + job.out_bo_handle_count; ++index) {
      const uint32_t handle =
          index < job.in_bo_handle_count
              ? element_at<uint32_t>(job.in_bo_handles, index)
              : element_at<uint32_t>(job.out_bo_handles, index - job.in_bo_handle_count);
      if (!find(handle) || !handles.insert(handle).second) {
        return Status::invalid_argument("the handle {} is unknown, or listed twice", handle);
      }
    }
    return Status::ok();
  }

  // No error reaches the caller. After a hang the job ends when the kernel resets the core.
  void run(const Job& job) {
    constexpr std::chrono::milliseconds kReset{510};
    trace("SUBMIT", R"(, "task_number": {})", job.task_count);
    if (const Status status = check_handles(job); !status.is_ok()) {
      complain(0, "a job is dropped: " + status.message());
      return;
    }
    const std::lock_guard lock(mutex_);
    const bool is_injected = is_due(InjectedFault::kTimeout);
    const Status status =
        is_injected || board()->is_instant ? Status::ok() : run_tasks(job, domain_->snapshot());
    if (!status.is_ok()) {
      complain(0, "a job hangs: " + status.message());
    }
    for (uint32_t i = 0; (is_injected || !status.is_ok()) && i < job.out_bo_handle_count; ++i) {
      if (const std::shared_ptr<Buffer> buffer =
              find(element_at<uint32_t>(job.out_bo_handles, i))) {
        buffer->busy_until = Clock::now() + kReset;
      }
    }
  }

  int submit(const Submit& submit) {
    if (submit.job_struct_size < sizeof(Job) || submit.reserved != 0) {
      return EINVAL;
    }
    for (uint32_t index = 0; index < submit.job_count; ++index) {
      if (submit.jobs == 0) {
        return EFAULT;
      }
      const auto job = element_at<Job>(submit.jobs, index, submit.job_struct_size);
      if (job.task_count == 0 || job.task_struct_size < sizeof(Task)) {
        return EINVAL;
      }
      run(job);
    }
    return 0;
  }

  int sync(const PrepBo& argument, bool is_for_cpu) {
    trace(is_for_cpu ? "PREP_BO" : "FINI_BO", "");
    const std::shared_ptr<Buffer> buffer = find(argument.handle);
    if (!buffer || argument.reserved != 0) {
      return buffer ? EINVAL : ENOENT;
    }
    Pages& pages = *buffer->pages();
    if (!is_for_cpu) {
      pages.sync_to_device(0, pages.size());
      return 0;
    }
    const Clock::time_point deadline{std::chrono::nanoseconds(argument.timeout_ns)};
    const Clock::time_point busy_until = [&] {
      const std::lock_guard lock(mutex_);
      return buffer->busy_until;
    }();
    const bool has_passed = deadline <= Clock::now();
    std::this_thread::sleep_until(std::min(deadline, busy_until));
    if (Clock::now() < busy_until) {
      return has_passed ? EBUSY : ETIMEDOUT;
    }
    pages.sync_from_device(0, pages.size());
    return 0;
  }

  int serve(unsigned number, const Request& request) override {
    switch (number) {
      case kCreateBo: return request.serve<CreateBo>([&](CreateBo& bo) { return create(bo); });
      case kSubmit: return request.serve<Submit>([&](const Submit& jobs) { return submit(jobs); });
      case kPrepBo:
      case kFiniBo:
        return request.serve<PrepBo>([&](const PrepBo& bo) { return sync(bo, number == kPrepBo); });
      default: return EINVAL;
    }
  }

  std::shared_ptr<Domain> domain_ = std::make_shared<Domain>(0);
  std::mutex mutex_;  // One file's jobs run in turn.
};

}  // namespace

std::shared_ptr<OpenFile> open_rocket() { return std::make_shared<Rocket>(); }

}  // namespace outcrop::virtual_npu
