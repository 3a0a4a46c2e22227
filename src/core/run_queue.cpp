#include "core/run_queue.h"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <deque>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "base/blocked_signals.h"
#include "base/catching.h"

namespace outcrop {
namespace {

int niceness_for(uint32_t flags) {
  constexpr int kStep = 5;
  if ((flags & RKNN_FLAG_PRIOR_LOW) != 0) {
    return 2 * kStep;
  }
  return (flags & RKNN_FLAG_PRIOR_MEDIUM) != 0 ? kStep : 0;
}

// On Linux each thread has a nice value of its own.
void make_thread_nicer(int amount) {
  const auto thread = static_cast<id_t>(::syscall(SYS_gettid));
  ::setpriority(PRIO_PROCESS, thread, ::getpriority(PRIO_PROCESS, thread) + amount);
}

template <typename Work>
std::thread start_thread(Work work) {
  const BlockedSignals blocked;
  try {
    return std::thread(std::move(work));
  } catch (const std::system_error& error) {
    throw std::runtime_error(
        fmt::format("cannot start a thread: {}; raise the limit on threads, or let the run block",
                    error.what()));
  }
}

}  // namespace

struct RunQueue::State {
  struct Entry {
    Job job;
    std::shared_ptr<Event> done;
  };

  int niceness = 0;
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<Entry> entries;  // The first is the one that runs.
  std::atomic<bool> is_empty{true};
  bool is_closed = false;
  std::atomic<std::thread::id> worker{};
};

RunQueue::RunQueue(uint32_t flags) : state_(std::make_shared<State>()) {
  state_->niceness = niceness_for(flags);
}

void RunQueue::push(Job job, std::shared_ptr<Event> done) {
  const std::lock_guard lock(state_->mutex);
  if (!thread_.joinable()) {
    thread_ = start_thread([state = state_] { work(*state); });
  }
  state_->entries.push_back({std::move(job), std::move(done)});
  state_->is_empty = false;
  state_->changed.notify_all();
}

void RunQueue::work(State& state) {
  state.worker = std::this_thread::get_id();
  make_thread_nicer(state.niceness);
  std::unique_lock lock(state.mutex);
  while (true) {
    state.changed.wait(lock, [&] { return !state.entries.empty() || state.is_closed; });
    if (state.entries.empty()) {
      state.worker = std::thread::id();
      return;
    }
    State::Entry& entry = state.entries.front();
    lock.unlock();
    Status result = catching([&] { return entry.job(entry.done->cancellation()); });
    entry.job = nullptr;
    entry.done->finish(std::move(result));
    lock.lock();
    state.entries.pop_front();
    state.is_empty = state.entries.empty();
    state.changed.notify_all();
  }
}

void RunQueue::drain() {
  if (!state_->is_empty && !is_own_thread()) {
    std::unique_lock lock(state_->mutex);
    state_->changed.wait(lock, [this] { return state_->entries.empty(); });
  }
}

void RunQueue::cancel() {
  const std::lock_guard lock(state_->mutex);
  for (const State::Entry& entry : state_->entries) {
    static_cast<void>(entry.done->cancel());
  }
}

void RunQueue::close() {
  cancel();
  {
    const std::lock_guard lock(state_->mutex);
    state_->is_closed = true;
    state_->changed.notify_all();
  }
  if (is_own_thread()) {
    thread_.detach();
  } else if (thread_.joinable()) {
    thread_.join();
  }
}

bool RunQueue::is_own_thread() const { return state_->worker == std::this_thread::get_id(); }

}  // namespace outcrop
