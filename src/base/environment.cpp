#include "base/environment.h"

#include <sched.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "base/file.h"

namespace outcrop {
namespace {

constexpr int kMostThreads = 256;
// Each thread costs every context up to half a megabyte of scratch memory.
constexpr int kMostDefaultThreads = 8;

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

int usable_cpu_count() {
  cpu_set_t cpus;
  const int allowed = sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
  // CI containers often see every CPU of their host, but may use only a few.
  const int quota = cpus_of_quota(read_system_file("/sys/fs/cgroup/cpu.max")).value_or(allowed);
  return std::min({allowed, quota, kMostDefaultThreads});
}

}  // namespace

std::string_view environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return trimmed(value == nullptr ? "" : value);
}

std::optional<int> parse_integer(std::string_view text) {
  int value = 0;
  const char* end = text.data() + text.size();
  const std::from_chars_result parsed = std::from_chars(text.data(), end, value);
  if (parsed.ec != std::errc() || parsed.ptr != end) {
    return std::nullopt;
  }
  return value;
}

std::optional<int> cpus_of_quota(std::string_view cpu_max) {
  const size_t space = std::min(cpu_max.find(' '), cpu_max.size());
  const std::optional<int> quota = parse_integer(cpu_max.substr(0, space));
  const std::optional<int> period = parse_integer(trimmed(cpu_max.substr(space)));
  if (!quota || !period || *period <= 0) {
    return std::nullopt;
  }
  return std::max(*quota / *period, 1);
}

Result<int> wanted_thread_count() {
  const std::string_view text = environment_variable("RKNN_THREADS");
  if (text.empty()) {
    return usable_cpu_count();
  }
  const int count = parse_integer(text).value_or(0);
  if (count < 1 || count > kMostThreads) {
    return Status::invalid_argument("RKNN_THREADS is '{}'; set it to a number from 1 to {}", text,
                                    kMostThreads);
  }
  return count;
}

}  // namespace outcrop
