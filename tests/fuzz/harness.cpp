#include "fuzz/harness.h"

#include <sanitizer/common_interface_defs.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <string_view>

#include "fuzz/edge_values.h"
#include "support/random.h"

// With small limits, what is accepted runs in milliseconds, and an allocation that is huge by
// libFuzzer's measure shows a way around them.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {  // NOLINT
  setenv("RKNN_MAX_MEMORY", "8", 1);
  setenv("RKNN_MAX_WORK", "4", 1);
  setenv("RKNN_MAX_NODES", "256", 1);
  setenv("RKNN_THREADS", "1", 1);
  setenv("RKNN_BACKEND", "emulator", 1);
  return 0;
}

namespace outcrop::fuzz {

void require(bool holds, const char* promise) {
  if (!holds) {
    __sanitizer_report_error_summary(promise);  // Standard error may be closed.
    std::abort();
  }
}

std::string seed_path(const std::string& name) {
  std::string path = OUTCROP_FUZZ_SEEDS "/" + name;
  require(access(path.c_str(), R_OK) == 0, "the seeds have been built");
  return path;
}

File read_seed(const std::string& name) {
  constexpr size_t kLargestSeed = 1 << 20;
  std::FILE* stream = std::fopen(seed_path(name).c_str(), "rb");
  File file(kLargestSeed);
  file.resize(std::fread(file.data(), 1, file.size(), stream));
  std::fclose(stream);
  return file;
}

uint32_t variant_of(const uint8_t* data, size_t size) {
  return static_cast<uint32_t>(
      std::hash<std::string_view>()({reinterpret_cast<const char*>(data), size}));
}

MemoryFile::MemoryFile(const uint8_t* data, size_t size)
    : fd_(memfd_create("input", MFD_CLOEXEC)), path_("/proc/self/fd/" + std::to_string(fd_)) {
  require(write(fd_, data, size) == static_cast<ssize_t>(size), "a memfd can be written");
}

MemoryFile::~MemoryFile() { close(fd_); }

size_t mutate_in_place(uint8_t* data, size_t size, size_t room, unsigned seed) {
  constexpr int64_t kLongestWindow = 24;
  test::Random random(seed);
  if (size < sizeof(uint64_t) || random.one_in(4)) {
    return LLVMFuzzerMutate(data, size, room);
  }
  const auto last = static_cast<int64_t>(size - sizeof(uint64_t));
  uint8_t* place = data + random.between(0, last);
  if (random.one_in(3)) {
    const size_t length = std::min<size_t>(random.between(1, kLongestWindow), data + size - place);
    LLVMFuzzerMutate(place, length, length);
  } else {
    // A field of a FlatBuffer, or the value of a register command.
    change_word(place - (random.one_in(4) ? 0 : (place - data) % random.pick({2, 4})), random);
  }
  return size;
}

}  // namespace outcrop::fuzz
