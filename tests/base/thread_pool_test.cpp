#include "base/thread_pool.h"

#include <sys/wait.h>
#include <unistd.h>

#include <catch2/catch.hpp>

#include <algorithm>
#include <future>

namespace outcrop::test {
namespace {

// Whether each task ran once, and no thread number was in use twice at a time.
bool runs_each_task_once(ThreadPool& pool, int64_t count) {
  std::vector<std::atomic<int>> runs(count);
  std::vector<std::atomic<int>> users(pool.thread_count());
  pool.run(count, [&](int64_t task, int thread) {
    runs[task] += ++users[thread];
    --users[thread];
  });
  return std::all_of(runs.begin(), runs.end(), [](int times) { return times == 1; });
}

}  // namespace

TEST_CASE("the pool runs each task once") {
  const auto pool = ThreadPool::shared(GENERATE(1, 2, 5));
  CHECK(runs_each_task_once(*pool, GENERATE(0, 1, 2, 7, 1000)));
}

TEST_CASE("a sleeping helper wakes for the next job") {
  const auto pool = ThreadPool::shared(2);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  std::promise<void> arrived[2];
  std::atomic<int> met = 0;
  pool->run(2, [&](int64_t task, int /*thread*/) {
    arrived[task].set_value();
    const auto other = arrived[1 - task].get_future().wait_for(std::chrono::seconds(30));
    met += other == std::future_status::ready ? 1 : 0;
  });
  CHECK(met == 2);
}

TEST_CASE("many callers share one pool") {
  const auto pool = ThreadPool::shared(3);
  const auto call_often = [&] {
    bool is_right = ThreadPool::shared(3) == pool;
    for (int round = 0; round < 500; ++round) {
      is_right = runs_each_task_once(*pool, round % 20) && is_right;
    }
    return is_right;
  };
  std::future<bool> callers[] = {std::async(std::launch::async, call_often),
                                 std::async(std::launch::async, call_often)};
  CHECK(call_often());
  CHECK(callers[0].get());
  CHECK(callers[1].get());
}

TEST_CASE("a forked child can use and drop its parent's pool") {
  auto pool = ThreadPool::shared(2);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    const bool is_right = runs_each_task_once(*pool, 10);
    pool.reset();
    _exit(is_right ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
}

}  // namespace outcrop::test
