// Reading and writing files.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/aligned_buffer.h"
#include "base/shared_bytes.h"
#include "base/status.h"

namespace outcrop {

struct FileRange {
  int64_t offset = 0;
  int64_t size = 0;  // 0 means up to the end.
};

// The bytes of a regular file. An error has the code of an invalid model.
Result<AlignedBuffer> read_file(const std::string& path, FileRange range = {});
// The same for a descriptor, which stays the caller's. It may be a dma-buf's too.
Result<AlignedBuffer> read_file(int fd, FileRange range);

// The bytes without a copy. The file must not change while they are used.
Result<SharedBytes> map_file(const std::string& path, FileRange range = {});
Result<SharedBytes> map_file(int fd, FileRange range);

// Readers see the old file or the whole new one, also after a crash.
Status write_file(const std::string& path, const std::vector<Bytes>& pieces);

// With the folders above it. One that exists is no error.
Status make_folder(const std::string& path);

// The start of a small file of /proc or /sys, which states no size. Empty if it cannot be read.
std::string read_system_file(const char* path);

// The system's words for an errno.
std::string errno_text(int error);

}  // namespace outcrop
