#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <limits>
#include <system_error>

#include "base/unique_fd.h"

namespace outcrop {

std::string errno_text(int error) { return std::generic_category().message(error); }

Result<AlignedBuffer> read_file(const std::string& path, FileRange range) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  const UniqueFd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat facts {};
  if (!file.is_valid() || ::fstat(file.get(), &facts) != 0) {
    return Status::invalid_model("cannot open '{}': {}", path, errno_text(errno));
  }
  if (!S_ISREG(facts.st_mode)) {
    return Status::invalid_model("'{}' is no regular file", path);
  }
  if (range.offset < 0 || range.offset + range.size > facts.st_size) {
    return Status::invalid_model("'{}' has {} bytes, so none can hold {} bytes at offset {}", path,
                                 facts.st_size, range.size, range.offset);
  }
  const int64_t size = range.size > 0 ? range.size : facts.st_size - range.offset;
  if (size >= std::numeric_limits<int32_t>::max()) {
    return Status::invalid_model("'{}' has {} bytes, but a model must be under 2 GiB", path, size);
  }
  AlignedBuffer contents(size);
  for (int64_t done = 0; done < size;) {
    const ssize_t count =
        ::pread(file.get(), contents.data() + done, size - done, range.offset + done);
    if (count > 0) {
      done += count;
    } else if (count == 0 || errno != EINTR) {
      return Status::invalid_model("cannot read '{}': {}", path,
                                   count == 0 ? "it became shorter" : errno_text(errno));
    }
  }
  return contents;
}

std::string read_system_file(const char* path) {
  constexpr size_t kLongest = 4096;
  const UniqueFd file(::open(path, O_RDONLY | O_CLOEXEC));
  std::string text(kLongest, '\0');
  const ssize_t count = file.is_valid() ? ::read(file.get(), text.data(), text.size()) : 0;
  text.resize(std::max<ssize_t>(count, 0));
  return text;
}

}  // namespace outcrop
