// The throughput of two contexts on two cores, as a multiple of one context's on one core.
//
// Usage: bench_contexts MODEL
#include <sched.h>

#include <cstdio>
#include <cstdlib>
#include <future>

#include "rknn.hpp"
#include "rknn/statistics.h"

namespace outcrop::tool {
namespace {

constexpr int kRounds = 15;
constexpr double kRoundMilliseconds = 250;

// On the first `count` of the CPUs that the process may use. A pool's threads inherit that.
void keep_to_cpus(const cpu_set_t& allowed, int count) {
  cpu_set_t chosen;
  CPU_ZERO(&chosen);
  for (int cpu = 0; cpu < CPU_SETSIZE && CPU_COUNT(&chosen) < count; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) {
      CPU_SET(cpu, &chosen);
    }
  }
  if (CPU_COUNT(&chosen) < count || sched_setaffinity(0, sizeof(chosen), &chosen) != 0) {
    throw std::runtime_error("the benchmark needs two CPUs");
  }
}

// Whole frames, with their input, each second.
double frames_per_second(const ::rknn::Instance& instance) {
  ::rknn::bind_new(instance.input(), RKNN_TENSOR_UINT8);
  const Stopwatch stopwatch;
  int frames = 0;
  for (; stopwatch.milliseconds() < kRoundMilliseconds; ++frames) {
    instance.run();
  }
  return frames * 1e3 / stopwatch.milliseconds();
}

void measure(const std::string& path) {
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof(allowed), &allowed);
  const ::rknn::Model model(path);
  keep_to_cpus(allowed, 1);
  const ::rknn::Instance alone(model);
  keep_to_cpus(allowed, 2);
  const ::rknn::Compilation shared(model);
  const ::rknn::Instance first(shared);
  const ::rknn::Instance second(shared);

  std::vector<double> ratios;
  for (int round = 0; round < kRounds; ++round) {
    keep_to_cpus(allowed, 1);
    const double one = frames_per_second(alone);
    keep_to_cpus(allowed, 2);
    auto other = std::async(std::launch::async, frames_per_second, second);
    const double own = frames_per_second(first);
    ratios.push_back((own + other.get()) / one);
  }
  std::printf("two contexts on two cores: %.2f times one on one core (%.2f to %.2f in %d rounds)\n",
              median(ratios), percentile(ratios, 0), percentile(ratios, 1), kRounds);
}

}  // namespace
}  // namespace outcrop::tool

int main(int argc, char** argv) try {
  outcrop::tool::measure(argc > 1 ? argv[1] : "");
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return EXIT_FAILURE;
}
