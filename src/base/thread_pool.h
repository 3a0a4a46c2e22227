#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "base/aligned_buffer.h"

namespace outcrop {

// Threads that help their caller through one layer after another. Layers take microseconds, less
// than waking a thread does, so helpers spin between them and sleep only between inferences.
//
// Any thread may call run(). While the helpers serve one caller, others do their work alone.
class ThreadPool {
 public:
  // While it lives, its thread counts as busy on a CPU. A helper sleeps for each such thread beyond
  // the first, so that contexts that run side by side do not crowd the CPUs.
  class Caller {
   public:
    explicit Caller(ThreadPool& pool) : pool_(pool) { ++pool_.callers_; }
    Caller(const Caller&) = delete;
    Caller& operator=(const Caller&) = delete;
    ~Caller() { --pool_.callers_; }

   private:
    ThreadPool& pool_;
  };

  // The pool of that size that all contexts share. Its threads end with its last user.
  static std::shared_ptr<ThreadPool> shared(int thread_count);

  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  // With the caller.
  int thread_count() const { return static_cast<int>(shares_.size()); }

  // Calls function(task, thread) for each task in [0, task_count), and returns when all are done.
  // No two calls at the same time have the same `thread`. `function` must not throw.
  // Allocates nothing.
  template <typename Function>
  void run(int64_t task_count, const Function& function) {
    const auto call = [](const void* object, int64_t task, int thread) {
      (*static_cast<const Function*>(object))(task, thread);
    };
    run_job(task_count, {&function, call});
  }

 private:
  struct Job {
    const void* function;
    void (*call)(const void* function, int64_t task, int thread);
  };

  // The tasks that one thread takes first. It gets the same part of each layer's image, and so
  // finds most of its input in its own cache.
  struct alignas(kCacheLine) Share {
    std::atomic<int64_t> next{0};
    int64_t end = 0;
  };

  explicit ThreadPool(int thread_count);

  void run_job(int64_t task_count, Job job);
  void take_tasks(int thread);
  void help(int thread);
  void await_job_after(uint32_t seen, int thread);
  void announce();
  void recall_benched();
  int usable_helpers() const;

  std::vector<Share> shares_;
  std::vector<std::thread> helpers_;
  std::mutex caller_mutex_;
  std::mutex sleep_mutex_;
  std::condition_variable wake_;
  std::atomic<int> sleepers_{0};
  std::atomic<int> callers_{0};
  // Helpers that have made room for callers wait here, and hear of no job.
  std::condition_variable bench_;
  std::atomic<int> benched_{0};
  std::atomic<bool> is_stopping_{false};

  // The job lies on its caller's stack. A helper may touch it only if it counted itself as working
  // and then found the job open.
  Job job_{};
  std::atomic<uint32_t> job_number_{0};
  std::atomic<bool> is_open_{false};
  std::atomic<int> working_{0};
  std::atomic<int> caller_cpu_{-1};
};

}  // namespace outcrop
