#pragma once

#include <functional>
#include <memory>
#include <thread>

#include "core/event.h"

namespace outcrop {

// Jobs in their order, on a thread that starts with the first one. Any thread may call it.
class RunQueue {
 public:
  using Job = std::function<Status(const std::atomic<bool>& is_cancelled)>;

  // `flags` are those of rknn_init. Below the highest priority the thread is nicer to others.
  explicit RunQueue(uint32_t flags);
  RunQueue(const RunQueue&) = delete;
  RunQueue& operator=(const RunQueue&) = delete;
  ~RunQueue() { close(); }

  // `done` ends with the job's result.
  void push(Job job, std::shared_ptr<Event> done);
  // Returns when no job is left.
  void drain();
  // Cancels the jobs, without waiting for them.
  void cancel();
  // Cancels them, and ends the thread. No push may follow.
  void close();

  bool is_own_thread() const;

 private:
  struct State;

  static void work(State& state);

  std::shared_ptr<State> state_;  // The thread keeps it, in case a job destroys the queue.
  std::thread thread_;
};

}  // namespace outcrop
