#pragma once

#include <sys/mman.h>

#include <cerrno>
#include <cstdint>
#include <memory>

#include "base/file.h"
#include "base/large_files.h"
#include "base/status.h"

namespace outcrop {

// A shared mapping of a descriptor. It stays valid after the descriptor is closed.
class Mapping {
 public:
  Mapping() = default;

  // `fd` stays the caller's.
  static Result<Mapping> create(int fd, int64_t size, int64_t offset = 0) {
    // A DRM device's offsets start at 4 GiB, also for a 32-bit program.
    void* address = ::mmap64(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);
    if (address == MAP_FAILED) {
      return Status::error(errno == ENOMEM ? RKNN_ERR_MALLOC_FAIL : RKNN_ERR_PARAM_INVALID,
                           "cannot map {} bytes of descriptor {} to read and write: {}", size, fd,
                           errno_text(errno));
    }
    return Mapping(address, size);
  }

  uint8_t* data() const { return static_cast<uint8_t*>(region_.get()); }

 private:
  struct Unmap {
    size_t size;
    void operator()(void* address) const { ::munmap(address, size); }
  };

  Mapping(void* address, size_t size) : region_(address, Unmap{size}) {}

  std::unique_ptr<void, Unmap> region_{nullptr, Unmap{0}};
};

}  // namespace outcrop
