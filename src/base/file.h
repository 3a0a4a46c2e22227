// Reading files.
#pragma once

#include <cstdint>
#include <string>

#include "base/aligned_buffer.h"
#include "base/status.h"

namespace outcrop {

struct FileRange {
  int64_t offset = 0;
  int64_t size = 0;  // 0 means up to the end.
};

// The bytes of a regular file. An error has the code of an invalid model.
Result<AlignedBuffer> read_file(const std::string& path, FileRange range = {});

// The start of a small file of /proc or /sys, which states no size. Empty if it cannot be read.
std::string read_system_file(const char* path);

// The system's words for an errno.
std::string errno_text(int error);

}  // namespace outcrop
