#include "base/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "base/limits.h"
#include "base/pages.h"
#include "base/unique_fd.h"

namespace outcrop {
namespace {

// An open file, with its name for messages.
struct OpenFile {
  int fd;
  std::string name;
};

template <typename Use>
auto with_path(const std::string& path, Use use) -> decltype(use(OpenFile{})) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  const UniqueFd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file.is_valid()) {
    return Status::invalid_model("cannot open '{}': {}", path, errno_text(errno));
  }
  return use(OpenFile{file.get(), fmt::format("'{}'", path)});
}

OpenFile by_descriptor(int fd) { return {fd, fmt::format("descriptor {}", fd)}; }

// With a size that is not left open.
Result<FileRange> resolve(const OpenFile& file, FileRange range) {
  struct stat facts {};
  if (::fstat(file.fd, &facts) != 0) {
    return Status::invalid_model("cannot open {}: {}", file.name, errno_text(errno));
  }
  // A dma-buf has no type.
  if (!S_ISREG(facts.st_mode) && (facts.st_mode & S_IFMT) != 0) {
    return Status::invalid_model("{} is no regular file", file.name);
  }
  if (range.offset < 0 || range.size < 0 || range.offset > facts.st_size - range.size) {
    return Status::invalid_model("{} has {} bytes, so none can hold {} bytes at offset {}",
                                 file.name, facts.st_size, range.size, range.offset);
  }
  const int64_t size = range.size > 0 ? range.size : facts.st_size - range.offset;
  if (size > limits::kLargestFile) {
    return Status::invalid_model("{} has {} bytes, but a model must be under 2 GiB", file.name,
                                 size);
  }
  return FileRange{range.offset, size};
}

Result<SharedBytes> map_range(const OpenFile& file, FileRange wanted) {
  ASSIGN_OR_RETURN(const FileRange range, resolve(file, wanted));
  if (range.size == 0) {
    return SharedBytes();
  }
  const int64_t lead = range.offset % ::sysconf(_SC_PAGESIZE);
  const auto length = static_cast<size_t>(lead + range.size);
  void* start = ::mmap(nullptr, length, PROT_READ, MAP_SHARED | MAP_POPULATE, file.fd,
                       static_cast<off_t>(range.offset - lead));
  if (start == MAP_FAILED) {
    return Status::invalid_model("cannot map {}: {}", file.name, errno_text(errno));
  }
  return SharedBytes(
      {static_cast<uint8_t*>(start) + lead, range.size},
      std::shared_ptr<void>(start, [length](void* address) { ::munmap(address, length); }));
}

Result<AlignedBuffer> read_range(const OpenFile& file, FileRange wanted) {
  ASSIGN_OR_RETURN(const FileRange range, resolve(file, wanted));
  AlignedBuffer contents = buffer_to_fill(range.size);
  for (int64_t done = 0; done < range.size;) {
    const ssize_t count =
        ::pread(file.fd, contents.data() + done, range.size - done, range.offset + done);
    if (count > 0) {
      done += count;
    } else if (count < 0 && (errno == EINVAL || errno == ESPIPE)) {  // A dma-buf's answer.
      ASSIGN_OR_RETURN(const SharedBytes mapped, map_range(file, range));
      return AlignedBuffer::copy_of(mapped.bytes());
    } else if (count == 0 || errno != EINTR) {
      return Status::invalid_model("cannot read {}: {}", file.name,
                                   count == 0 ? "it became shorter" : errno_text(errno));
    }
  }
  return contents;
}

bool write_all(int fd, const std::vector<Bytes>& pieces) {
  for (Bytes rest : pieces) {
    while (!rest.empty()) {
      const ssize_t count = ::write(fd, rest.data(), rest.size());
      if (count < 0 && errno != EINTR) {
        return false;
      }
      rest = rest.from(std::max<ssize_t>(count, 0));
    }
  }
  return true;
}

}  // namespace

std::string errno_text(int error) { return std::generic_category().message(error); }

Result<AlignedBuffer> read_file(const std::string& path, FileRange range) {
  return with_path(path, [&](const OpenFile& file) { return read_range(file, range); });
}

Result<AlignedBuffer> read_file(int fd, FileRange range) {
  return read_range(by_descriptor(fd), range);
}

Result<SharedBytes> map_file(const std::string& path, FileRange range) {
  return with_path(path, [&](const OpenFile& file) { return map_range(file, range); });
}

Result<SharedBytes> map_file(int fd, FileRange range) {
  return map_range(by_descriptor(fd), range);
}

Status write_file(const std::string& path, const std::vector<Bytes>& pieces) {
  constexpr mode_t kReadAndWrite = 0666;
  static std::atomic<uint32_t> serial{0};
  const std::string draft = fmt::format("{}.{}-{}.tmp", path, ::getpid(), serial++);
  const UniqueFd file(
      ::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, kReadAndWrite));
  if (!file.is_valid() || !write_all(file.get(), pieces) || ::fdatasync(file.get()) != 0 ||
      std::rename(draft.c_str(), path.c_str()) != 0) {
    const int error = errno;
    ::unlink(draft.c_str());
    return Status::error(RKNN_ERR_FAIL, "cannot write '{}': {}", path, errno_text(error));
  }
  return Status::ok();
}

Status make_folder(const std::string& path) {
  constexpr mode_t kAnyUse = 0777;
  for (size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    if (::mkdir(path.substr(0, end).c_str(), kAnyUse) != 0 && errno != EEXIST &&
        end == std::string::npos) {
      return Status::error(RKNN_ERR_FAIL, "cannot make the folder '{}': {}", path,
                           errno_text(errno));
    }
  }
  return Status::ok();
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
