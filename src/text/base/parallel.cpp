#include "text/base/parallel.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <future>
#include <thread>
#include <vector>

namespace outcrop::text {
namespace {

size_t thread_count() {
  constexpr long kMostThreads = 8;
  constexpr int kDecimal = 10;
  const char* named = std::getenv("RKNN_THREADS");
  const long wanted = named != nullptr ? std::strtol(named, nullptr, kDecimal) : 0;
  const long cores = std::thread::hardware_concurrency();
  return std::clamp(wanted > 0 ? wanted : cores, 1L, kMostThreads);
}

}  // namespace

void run_in_parallel(size_t count, const std::function<void(size_t)>& task) {
  std::atomic<size_t> next = 0;
  const auto take_tasks = [&] {
    for (size_t number = next++; number < count; number = next++) {
      task(number);
    }
  };
  std::vector<std::future<void>> helpers(std::clamp<size_t>(count, 1, thread_count()) - 1);
  for (std::future<void>& helper : helpers) {
    // Deferred where no thread can start.
    helper = std::async(std::launch::async | std::launch::deferred, take_tasks);
  }
  take_tasks();
  for (std::future<void>& helper : helpers) {
    helper.get();
  }
}

}  // namespace outcrop::text
