// versus_matmul THREADS [ROUNDS]: the matmul API beside the fastest other library for each type and
// shape. The environment must give OpenMP and OpenBLAS the same number of threads.
#include <fmt/core.h>

#include <cstdlib>
#include <cstring>
#include <memory>
#include <numeric>
#include <thread>

#include "contestant.h"
#include "rknn/statistics.h"
#include "rknn_matmul_api.h"

namespace outcrop::bench {
namespace {

using tool::median;
using tool::Stopwatch;

constexpr int kDefaultRounds = 7;
constexpr double kShortestSampleMs = 20;
constexpr size_t kBeyondCaches = size_t{512} << 20;
constexpr std::pair<int, int> kShapes[] = {{2048, 2048}, {4096, 4096}, {4096, 11008}};
constexpr int kRows[] = {1, 32, 512};

struct NamedType {
  Type type;
  const char* name;
  double bytes;
};
constexpr NamedType kTypes[] = {
    {Type::kFloat16, "fp16", 2}, {Type::kInt8, "int8", 1}, {Type::kInt4, "int4", 0.5}};

// The milliseconds of one run.
double sample(const Contestant& contestant) {
  // Long enough for the threads of the one before to stop spinning.
  std::this_thread::sleep_for(std::chrono::milliseconds(30));
  const Stopwatch first;
  contestant.run();
  if (first.milliseconds() >= kShortestSampleMs) {
    return first.milliseconds();
  }
  const Stopwatch stopwatch;
  int runs = 0;
  for (; stopwatch.milliseconds() < kShortestSampleMs; ++runs) {
    contestant.run();
  }
  return stopwatch.milliseconds() / runs;
}

// By contestant and round. They take turns, so that other load meets all alike.
std::vector<std::vector<double>> race(const std::vector<Contestant>& contestants, int rounds) {
  std::vector<std::vector<double>> times(contestants.size());
  for (int round = 0; round < rounds; ++round) {
    for (size_t index = 0; index < contestants.size(); ++index) {
      times[index].push_back(sample(contestants[index]));
      contestants[index].rest();
    }
  }
  return times;
}

double median_ratio(std::vector<double> above, const std::vector<double>& below) {
  std::transform(above.begin(), above.end(), below.begin(), above.begin(), std::divides<>());
  return median(above);
}

double speed_up(const Problem& problem, const char* type_name, int rounds) {
  std::vector<Contestant> contestants = {with_outcrop(problem), with_onednn(problem),
                                         with_ggml(problem)};
  if (problem.type == Type::kFloat16) {
    contestants.push_back(with_openblas(problem));
  }
  const std::vector<std::vector<double>> times = race(contestants, rounds);
  const auto is_faster = [](const auto& left, const auto& right) {
    return median(left) < median(right);
  };
  const auto peer = std::min_element(times.begin() + 1, times.end(), is_faster);
  const double ratio = median_ratio(*peer, times[0]);
  fmt::print("{}  {:4} x {:4} x {:5}  {:9.3f} ms  {:8} {:9.3f} ms  {:5.2f}\n", type_name, problem.m,
             problem.k, problem.n, median(times[0]), contestants[peer - times.begin()].name,
             median(*peer), ratio);
  return ratio;
}

// Each thread reads its share with memchr, or as two streams with memcmp. Which is faster depends
// on the CPU.
Contestant reader(int threads, bool has_two_streams) {
  const auto bytes = std::make_shared<std::vector<char>>(kBeyondCaches, 1);
  const auto read = [has_two_streams](char* part, size_t size) {
    const bool is_as_filled = has_two_streams ? std::memcmp(part, part + size / 2, size / 2) == 0
                                              : std::memchr(part, 0, size) == nullptr;
    part[0] = is_as_filled ? 1 : 0;
  };
  return {"reading", [bytes, read, threads] {
            const size_t share = bytes->size() / threads;
            std::vector<std::thread> readers(threads);
            for (int thread = 0; thread < threads; ++thread) {
              readers[thread] = std::thread(read, bytes->data() + thread * share, share);
            }
            std::for_each(readers.begin(), readers.end(), [](std::thread& each) { each.join(); });
          }};
}

// With so many copies of B that each comes from memory.
void print_bandwidth(int threads, int rounds) {
  constexpr double kBytesPerMsInGbPerS = 1e6;
  const Contestant one_stream = reader(threads, false);
  const Contestant two_streams = reader(threads, true);
  for (const auto& [type, name, element_bytes] : kTypes) {
    for (const auto& [k, n] : kShapes) {
      const double bytes = element_bytes * k * n;
      const int copies = static_cast<int>(kBeyondCaches / bytes);
      const Contestant ours = with_outcrop({type, 1, k, n, threads}, copies);
      const auto run_all = [&] {
        for (int copy = 0; copy < copies; ++copy) {
          ours.run();
        }
      };
      const auto times = race({{"", run_all}, one_stream, two_streams}, rounds);
      const std::vector<double>& reading = times[median(times[1]) < median(times[2]) ? 1 : 2];
      fmt::print("{}     1 x {:4} x {:5}  {:5.1f} of {:5.1f} GB/s  {:4.0f}%\n", name, k, n,
                 copies * bytes / median(times[0]) / kBytesPerMsInGbPerS,
                 kBeyondCaches / median(reading) / kBytesPerMsInGbPerS,
                 100 * median_ratio(reading, times[0]) * copies * bytes / kBeyondCaches);
    }
  }
}

void print_creation() {
  constexpr int kContexts = 2000;
  rknn_matmul_info info{};
  std::tie(info.K, info.N) = kShapes[0];
  info.M = 1;
  info.type = RKNN_INT8_MM_INT8_TO_INT32;
  rknn_matmul_io_attr attrs{};
  std::vector<rknn_matmul_ctx> contexts(kContexts);
  const Stopwatch stopwatch;
  for (rknn_matmul_ctx& context : contexts) {
    require(rknn_matmul_create(&context, &info, &attrs) == RKNN_SUCC, "rknn_matmul_create");
  }
  fmt::print("creating a context takes {:.1f} us\n", stopwatch.milliseconds() * 1000 / kContexts);
  std::for_each(contexts.begin(), contexts.end(), rknn_matmul_destroy);
}

void measure(int threads, int rounds) {
  print_creation();
  fmt::print("{} threads: M x K x N, Outcrop, the fastest peer, and the speed-up\n", threads);
  std::vector<double> logarithms;
  for (const NamedType& named : kTypes) {
    for (const int m : kRows) {
      for (const auto& [k, n] : kShapes) {
        logarithms.push_back(
            std::log(speed_up({named.type, m, k, n, threads}, named.name, rounds)));
      }
    }
  }
  const double sum = std::accumulate(logarithms.begin(), logarithms.end(), 0.0);
  fmt::print("geometric mean {:.2f}, least {:.2f}\n",
             std::exp(sum / static_cast<double>(logarithms.size())),
             std::exp(*std::min_element(logarithms.begin(), logarithms.end())));
  print_bandwidth(threads, rounds);
}

}  // namespace
}  // namespace outcrop::bench

int main(int argc, char** argv) try {
  using namespace outcrop::bench;  // NOLINT(google-build-using-namespace)
  require(argc >= 2 && std::atoi(argv[1]) > 0, "reading the number of threads");
  ::setenv("RKNN_THREADS", argv[1], 1);
  ::setenv("RKNN_BACKEND", "emulator", 1);
  measure(std::atoi(argv[1]), argc > 2 ? std::max(std::atoi(argv[2]), 1) : kDefaultRounds);
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::fprintf(stderr, "versus_matmul: %s\n", error.what());
  return EXIT_FAILURE;
}
