// What the process was started with: environment variables and CPUs.
#pragma once

#include <optional>
#include <string_view>

#include "base/status.h"

namespace outcrop {

// The value without the white space around it. Empty if the variable is not set.
std::string_view environment_variable(const char* name);

// Empty unless all of `text` is one decimal number.
std::optional<int> parse_integer(std::string_view text);

// RKNN_THREADS, or else the CPUs that affinity and a container's quota leave to this process, up
// to 8.
Result<int> wanted_thread_count();

// The whole CPUs that the text of a cgroup's cpu.max file allows. Empty if it sets no limit.
std::optional<int> cpus_of_quota(std::string_view cpu_max);

}  // namespace outcrop
