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

// The driver waits for the interrupt that the last task names.
bool raises_its_interrupt(const npu_sim::Core& core, const RknpuTask& last) {
  constexpr uint32_t kPipelineDone = 0x300;
  constexpr uint32_t kPoolingDone = 0xC00;
  const uint32_t block = last.int_mask == kPoolingDone    ? npu_block::kPooling
                         : last.int_mask == kPipelineDone ? npu_block::kPipeline
                                                          : 0;
  return (core.last_enable_mask() & block) != 0;
}

// The hardware is told only the first task and the count.
int run_cores(RknpuSubmit& submit, Bytes records, const Domain& domain) {
  std::vector<std::unique_lock<std::mutex>> locks;
  std::vector<npu_sim::Chain> chains;
  std::vector<RknpuTask> last_tasks;
  for (int number = 0; number < board()->soc->npu_cores; ++number) {
    if ((submit.core_mask >> number & 1) != 0) {
      const TaskSpan span = span_of(submit, number);
      const auto first = records.element<RknpuTask>(span.start);
      const auto address = static_cast<uint32_t>(first.regcmd_addr + submit.task_base_addr);
      locks.emplace_back(core_with(number).mutex);
      chains.push_back(
          {&core_with(number).core, {address, first.regcfg_amount + kTrailerWords}, span.number});
      last_tasks.push_back(records.element<RknpuTask>(span.start + span.number - 1));
    }
  }
  const Status status = run_chains(domain.snapshot(), chains, submit.task_counter);
  if (!status.is_ok()) {
    return complain(ETIMEDOUT, fmt::format("task {} of a job faults: {}", submit.task_counter,
                                           status.message()));
  }
  for (size_t index = 0; index < chains.size(); ++index) {
    if (!raises_its_interrupt(*chains[index].core, last_tasks[index])) {
      return complain(ETIMEDOUT, fmt::format("the last task never raises the interrupts {:#x}",
                                             last_tasks[index].int_mask));
    }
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

}  // namespace

// A job that does not block still ends inside the call. Only its fence tells how.
int run_rknpu_job(RknpuSubmit& submit, const Buffer& tasks, const Domain& domain) {
  if (is_traced()) {
    trace_job(submit, tasks, domain);
  }
  if (const int error = check_job(submit, records_in(tasks)); error != 0) {
    return error;
  }
  if (is_due(InjectedFault::kInvalid)) {
    return EINVAL;
  }
  if ((submit.flags & kFenceIn) != 0) {
    pollfd fence = {submit.fence_fd, POLLIN, 0};
    if (fence.fd < 0 || ::poll(&fence, 1, static_cast<int>(submit.timeout)) < 0 ||
        (fence.revents & POLLNVAL) != 0) {
      return EINVAL;
    }
  }
  const auto start = std::chrono::steady_clock::now();
  submit.task_counter = 0;
  const int error = is_due(InjectedFault::kTimeout) ? ETIMEDOUT
                    : board()->is_instant           ? 0
                                                    : run_cores(submit, records_in(tasks), domain);
  submit.task_counter = error == 0 ? submit.tasks.number : submit.task_counter;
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
