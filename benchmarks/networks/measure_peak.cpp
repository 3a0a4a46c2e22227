// The most products that one core sums in a nanosecond, with nothing to load or store.
//
// It prints lines "ISA TYPE RATE" for AVX2 and for this CPU's widest. Only x86-64 is known.
#include <cstdio>

#include "rknn/statistics.h"

#if defined(__x86_64__)
namespace outcrop::tool {
namespace {

// Twelve sums in the registers 0 to 11 hide the latency.
#define TWELVE_TIMES(instructions)                                                           \
  asm volatile(".irp sum,0,1,2,3,4,5,6,7,8,9,10,11\n" instructions "\n.endr" ::              \
                   : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", \
                     "xmm9", "xmm10", "xmm11", "xmm12")

template <typename Twelve>
void print_rate(const char* name, int products_per_instruction, Twelve twelve) {
  constexpr int kSums = 12;
  constexpr int kRepeats = 200000;
  constexpr int kRounds = 101;
  constexpr double kNanosecondsPerMillisecond = 1e6;
  std::vector<double> times(kRounds);
  for (double& time : times) {
    const Stopwatch stopwatch;
    asm volatile("vzeroall" ::: "memory");
    for (int repeat = 0; repeat < kRepeats; ++repeat) {
      twelve();
    }
    asm volatile("vzeroupper");
    time = stopwatch.milliseconds() * kNanosecondsPerMillisecond;
  }
  const double products = 1.0 * kRepeats * kSums * products_per_instruction;
  std::printf("%s %.1f\n", name, products / percentile(times, 0));
}

void print_rates() {
  constexpr int kWords = 8;  // In 256 bits.
  if (__builtin_cpu_supports("avx2")) {
    print_rate("avx2 float", kWords,
               [] { TWELVE_TIMES("vfmadd231ps %%ymm14, %%ymm15, %%ymm\\sum"); });
    print_rate("avx2 int8", 2 * kWords, [] {
      TWELVE_TIMES("vpmaddwd %%ymm14, %%ymm15, %%ymm12\n vpaddd %%ymm12, %%ymm\\sum, %%ymm\\sum");
    });
  }
  const auto wide_floats = [] { TWELVE_TIMES("vfmadd231ps %%zmm14, %%zmm15, %%zmm\\sum"); };
  if (__builtin_cpu_supports("avx512vnni")) {
    print_rate("avx512vnni float", 2 * kWords, wide_floats);
    print_rate("avx512vnni int8", 4 * 2 * kWords,
               [] { TWELVE_TIMES("vpdpbusd %%zmm14, %%zmm15, %%zmm\\sum"); });
  } else if (__builtin_cpu_supports("avx512bw")) {
    print_rate("avx512 float", 2 * kWords, wide_floats);
    print_rate("avx512 int8", 2 * 2 * kWords, [] {
      TWELVE_TIMES("vpmaddwd %%zmm14, %%zmm15, %%zmm12\n vpaddd %%zmm12, %%zmm\\sum, %%zmm\\sum");
    });
  }
}

}  // namespace
}  // namespace outcrop::tool
#endif

int main() {
#if defined(__x86_64__)
  outcrop::tool::print_rates();
#endif
}
