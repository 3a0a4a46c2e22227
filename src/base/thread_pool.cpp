#include "base/thread_pool.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <system_error>
#include <utility>

#include "base/blocked_signals.h"
#include "base/catching.h"
#include "base/log.h"

namespace outcrop {
namespace {

// Longer than the serial steps between two parallel layers, and short beside a camera frame.
constexpr std::chrono::microseconds kSpinTime{500};

// Spins briefly, then lets a thread run that waits for this CPU. That may be the awaited one.
template <typename Condition>
bool spin_briefly_until(Condition is_met) {
  constexpr int kSpins = 128;
  for (int spin = 0; spin < kSpins; ++spin) {
    if (is_met()) {
      return true;
    }
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
  }
  std::this_thread::yield();
  return false;
}

// The kernel tends to wake a thread on its waker's CPU, above all in a virtual machine. Two threads
// that yield to each other then stay there, beside an idle CPU.
void move_away_from(int cpu) {
  cpu_set_t allowed;
  if (cpu < 0 || cpu >= CPU_SETSIZE || sched_getaffinity(0, sizeof(allowed), &allowed) != 0) {
    return;
  }
  cpu_set_t others = allowed;
  CPU_CLR(cpu, &others);
  if (CPU_COUNT(&others) > 0 && sched_setaffinity(0, sizeof(others), &others) == 0) {
    sched_setaffinity(0, sizeof(allowed), &allowed);
  }
}

}  // namespace

std::shared_ptr<ThreadPool> ThreadPool::shared(int thread_count) {
  // Never destroyed: a program may make contexts from its own static destructors.
  static auto& pools = *new std::map<std::pair<pid_t, int>, std::weak_ptr<ThreadPool>>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);

  const pid_t process = getpid();
  std::weak_ptr<ThreadPool>& known = pools[{process, thread_count}];
  std::shared_ptr<ThreadPool> pool = known.lock();
  if (!pool) {
    // A forked child has the pool without its threads, and would wait for them for ever.
    const auto destroy_in_own_process = [process](ThreadPool* ended) {
      if (getpid() == process) {
        delete ended;
      }
    };
    pool.reset(new ThreadPool(thread_count), destroy_in_own_process);
    known = pool;
  }
  return pool;
}

ThreadPool::ThreadPool(int thread_count) : shares_(thread_count) {
  helpers_.reserve(thread_count - 1);
  const BlockedSignals blocked;
  try {
    for (int thread = 1; thread < thread_count; ++thread) {
      helpers_.emplace_back([this, thread] { help(thread); });
    }
  } catch (const std::exception& error) {
    // The others take the shares of threads that are missing.
    // Nothing may be thrown from here, while helpers run.
    static_cast<void>(catching([&] {
      log(LogLevel::kWarning, "only {} of {} threads could start: {}", helpers_.size() + 1,
          thread_count, error.what());
      return Status::ok();
    }));
  }
}

ThreadPool::~ThreadPool() {
  is_stopping_ = true;
  announce();
  recall_benched();
  for (std::thread& helper : helpers_) {
    helper.join();
  }
}

void ThreadPool::announce() {
  ++job_number_;
  if (sleepers_ > 0) {
    const std::lock_guard lock(sleep_mutex_);
    wake_.notify_all();
  }
}

void ThreadPool::recall_benched() {
  const std::lock_guard lock(sleep_mutex_);
  bench_.notify_all();
}

int ThreadPool::usable_helpers() const {
  return std::max(thread_count() - std::max(callers_.load(std::memory_order_relaxed), 1), 0);
}

void ThreadPool::run_job(int64_t task_count, Job job) {
  std::unique_lock lock(caller_mutex_, std::defer_lock);
  const int usable = usable_helpers();
  if (task_count <= 1 || usable == 0 || helpers_.empty() || !lock.try_lock()) {
    for (int64_t task = 0; task < task_count; ++task) {
      job.call(job.function, task, 0);
    }
    return;
  }
  for (int thread = 0; thread < thread_count(); ++thread) {
    shares_[thread].next.store(task_count * thread / thread_count(), std::memory_order_relaxed);
    shares_[thread].end = task_count * (thread + 1) / thread_count();
  }
  job_ = job;
  caller_cpu_.store(sched_getcpu(), std::memory_order_relaxed);
  is_open_ = true;
  announce();
  if (benched_ > thread_count() - 1 - usable) {
    recall_benched();
  }
  take_tasks(0);
  is_open_ = false;
  while (!spin_briefly_until([this] { return working_ == 0; })) {
  }
}

void ThreadPool::take_tasks(int thread) {
  for (int turn = 0; turn < thread_count(); ++turn) {
    Share& share = shares_[(thread + turn) % thread_count()];
    while (share.next.load(std::memory_order_relaxed) < share.end) {
      const int64_t task = share.next.fetch_add(1, std::memory_order_relaxed);
      if (task < share.end) {
        job_.call(job_.function, task, thread);
      }
    }
  }
}

void ThreadPool::await_job_after(uint32_t seen, int thread) {
  const auto has_news = [this, seen] { return job_number_ != seen; };
  const auto is_wanted = [this, thread] { return thread <= usable_helpers() || is_stopping_; };
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  while (std::chrono::steady_clock::now() < deadline) {
    if (!is_wanted()) {
      std::unique_lock lock(sleep_mutex_);
      ++benched_;
      bench_.wait(lock, is_wanted);
      --benched_;
    }
    if (spin_briefly_until(has_news)) {
      return;
    }
  }
  std::unique_lock lock(sleep_mutex_);
  ++sleepers_;
  wake_.wait(lock, has_news);
  --sleepers_;
}

void ThreadPool::help(int thread) {
  for (uint32_t seen = 0;;) {
    await_job_after(seen, thread);
    seen = job_number_;
    if (is_stopping_) {
      return;
    }
    if (const int cpu = sched_getcpu(); cpu == caller_cpu_.load(std::memory_order_relaxed)) {
      move_away_from(cpu);
    }
    ++working_;
    if (is_open_) {
      take_tasks(thread);
    }
    --working_;
  }
}

}  // namespace outcrop
