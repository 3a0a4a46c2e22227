#include "virtual_npu/rknpu_jobs.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <atomic>
#include <deque>

#include "npu_sim/core.h"
#include "virtual_npu/board.h"
#include "virtual_npu/faults.h"
#include "virtual_npu/trace.h"

namespace outcrop::virtual_npu {
namespace {

enum JobFlag : uint32_t { kPc = 0x01, kNonBlock = 0x02, kFenceIn = 0x08, kFenceOut = 0x10 };

struct RknpuTask {
  uint32_t flags;
  uint32_t op_idx;
  uint32_t enable_mask;
  uint32_t int_mask;
  uint32_t int_clear;
  uint32_t int_status;
  uint32_t regcfg_amount;
  uint32_t regcfg_offset;
  uint64_t regcmd_addr;
};

// Its registers last from one job to the next, and its jobs run in turn.
struct SharedCore {
  std::mutex mutex;
  npu_sim::Core core{*board()->npu, *board()->kernels};
};

SharedCore& core_with(int number) {
  static auto& cores = *new std::deque<SharedCore>(board()->soc->npu_cores);
  return cores[number];
}

// In turn, so that a program that describes its job for one core only is found out.
uint32_t pick_core() {
  static std::atomic<uint32_t> jobs = 0;
  return 1U << (jobs++ % board()->soc->npu_cores);
}

TaskSpan span_of(const RknpuSubmit& submit, int core) {
  constexpr uint32_t kThreeCores = 7;
  if (board()->soc->npu_cores == 1) {
    return submit.tasks;
  }
  return submit.subcore_task[submit.core_mask == kThreeCores ? core + 2 : core];
}

// The kernel reads these through the CPU's cache.
Bytes records_in(const Buffer& tasks) { return {tasks.pages()->cpu_view(), tasks.pages()->size()}; }

void trace_job(const RknpuSubmit& submit, const Buffer& tasks, const Domain& domain) {
  const Bytes records = records_in(tasks);
  trace_contents("TASKS", tasks.address(), records);
  const auto first = static_cast<int64_t>(records.element<RknpuTask>(0).regcmd_addr);
  trace_contents("COMMANDS", first, domain.snapshot().read_to_end(first));
  std::vector<std::string> slots;
  for (const TaskSpan& span : submit.subcore_task) {
    slots.push_back(fmt::format("[{}, {}]", span.start, span.number));
  }
  trace("SUBMIT",
        R"(, "flags": {}, "timeout": {}, "task_start": {}, "task_number": {}, "core_mask": {})"
        R"(, "subcore_task": [{}], "domain": {})",
        submit.flags, submit.timeout, submit.tasks.start, submit.tasks.number, submit.core_mask,
        fmt::join(slots, ", "), domain.number());
}

// The hardware is told the first task and the count, and the driver waits for the last's interrupt.
int run_span(RknpuSubmit& submit, int number, Bytes records, const Domain& domain) {
  constexpr uint32_t kPipelineDone = 0x300;
  constexpr uint32_t kPoolingDone = 0xC00;
  const TaskSpan span = span_of(submit, number);
  const auto first = records.element<RknpuTask>(span.start);
  const auto last = records.element<RknpuTask>(span.start + span.number - 1);
  const npu_sim::TaskPlace place = {
      static_cast<uint32_t>(first.regcmd_addr + submit.task_base_addr),
      first.regcfg_amount + kTrailerWords};
  auto& [mutex, core] = core_with(number);
  const std::lock_guard lock(mutex);
  const Status status = core.run_chain(domain.snapshot(), place, span.number);
  submit.task_counter = static_cast<uint32_t>(core.finished_tasks());
  if (!status.is_ok()) {
    return complain(ETIMEDOUT, fmt::format("task {} faults: {}", span.start + submit.task_counter,
                                           status.message()));
  }
  const bool pools = (core.last_enable_mask() & npu_block::kPooling) != 0;
  const bool pipes = (core.last_enable_mask() & npu_block::kPipeline) != 0;
  if (!(pools && last.int_mask == kPoolingDone) && !(pipes && last.int_mask == kPipelineDone)) {
    return complain(ETIMEDOUT,
                    fmt::format("the last task never raises the interrupts {:#x}", last.int_mask));
  }
  return 0;
}

int check_job(RknpuSubmit& submit, Bytes records) {
  const int cores = board()->soc->npu_cores;
  if (submit.tasks.number == 0 || submit.core_mask >= 1U << cores ||
      ((submit.flags & (kFenceIn | kFenceOut)) != 0 && !board()->has_fences)) {
    return EINVAL;
  }
  constexpr uint32_t kLastCore = 4;
  const bool is_odd_pair =
      submit.core_mask == (kLastCore | 1) || submit.core_mask == (kLastCore | 2);
  if (is_odd_pair || (submit.flags & kPc) == 0 || submit.timeout == 0) {
    return complain(EINVAL,
                    fmt::format("a job with the mask {}, the flags {:#x} and the timeout {} "
                                "never starts",
                                submit.core_mask, submit.flags, submit.timeout));
  }
  submit.core_mask = submit.core_mask == 0 ? pick_core() : submit.core_mask;
  for (int core = 0; core < cores; ++core) {
    const TaskSpan span = span_of(submit, core);
    if ((submit.core_mask >> core & 1) != 0 &&
        (span.number == 0 || !records.holds(uint64_t{span.start} * sizeof(RknpuTask),
                                            uint64_t{span.number} * sizeof(RknpuTask)))) {
      return complain(EFAULT, fmt::format("core {} gets {} tasks from number {}, which its task "
                                          "buffer lacks; that can crash a real kernel",
                                          core, span.number, span.start));
    }
  }
  return 0;
}

int run_cores(RknpuSubmit& submit, Bytes records, const Domain& domain) {
  submit.task_counter = 0;
  if (is_due(InjectedFault::kTimeout)) {
    return ETIMEDOUT;
  }
  for (int core = 0; core < board()->soc->npu_cores && !board()->is_instant; ++core) {
    const bool takes_part = (submit.core_mask >> core & 1) != 0;
    if (const int error = takes_part ? run_span(submit, core, records, domain) : 0; error != 0) {
      return error;
    }
  }
  submit.task_counter = submit.tasks.number;
  return 0;
}

}  // namespace

// A job that does not block still ends inside the call. Only its fence tells how.
int run_rknpu_job(RknpuSubmit& submit, const Buffer& tasks, const Domain& domain) {
  if (is_traced()) {
    trace_job(submit, tasks, domain);
  }
  if (const int error = check_job(submit, records_in(tasks)); error != 0) {
    return error;
  }
  if ((submit.flags & kFenceIn) != 0) {
    pollfd fence = {submit.fence_fd, POLLIN, 0};
    if (fence.fd < 0 || ::poll(&fence, 1, static_cast<int>(submit.timeout)) < 0 ||
        (fence.revents & POLLNVAL) != 0) {
      return EINVAL;
    }
  }
  const auto start = std::chrono::steady_clock::now();
  const int error = run_cores(submit, records_in(tasks), domain);
  submit.hw_elapse_time =
      std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
  if (error != 0 && (submit.flags & kNonBlock) == 0) {
    return error;
  }
  if ((submit.flags & kFenceOut) != 0) {
    submit.fence_fd = ::eventfd(error == 0 ? 1 : 0, EFD_CLOEXEC);
  }
  return 0;
}

}  // namespace outcrop::virtual_npu
