#pragma once

#include <cstdint>
#include <filesystem>

namespace outcrop::test {

// Those that the process has open.
inline int64_t count_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

}  // namespace outcrop::test
