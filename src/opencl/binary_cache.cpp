#include "opencl/binary_cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "base/file.h"
#include "base/text.h"
#include "base/unique_fd.h"

namespace outcrop::opencl {
namespace {

constexpr size_t kDigestSize = 16;

// FNV-1a.
std::string digest(std::string_view bytes) {
  constexpr uint64_t kBasis = 0xcbf29ce484222325;
  constexpr uint64_t kPrime = 0x100000001b3;
  uint64_t hash = kBasis;
  for (const char byte : bytes) {
    hash = (hash ^ static_cast<uint8_t>(byte)) * kPrime;
  }
  return fmt::format("{:0{}x}", hash, kDigestSize);
}

std::string path_of(const std::string& folder, std::string_view key) {
  return fmt::format("{}/{}.clbin", folder, digest(key));
}

// A file is this, the binary's digest, and the binary. With the whole key in it, two keys of one
// digest cannot be confused. The digest keeps damage from the driver, which may crash on it.
std::string heading_of(std::string_view key) { return fmt::format("{}\n{}", key.size(), key); }

void make_folders(const std::string& path) {
  for (size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    ::mkdir(path.substr(0, end).c_str(), S_IRWXU);
  }
}

bool write_all(const UniqueFd& file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(file.get(), bytes.data(), bytes.size());
    if (count > 0) {
      bytes.remove_prefix(count);
    } else if (count == 0 || errno != EINTR) {
      return false;
    }
  }
  return true;
}

}  // namespace

std::string load_binary(const std::string& folder, std::string_view key) {
  const Result<AlignedBuffer> file = read_file(path_of(folder, key));
  const std::string_view contents = file.is_ok() ? file.value().bytes().text() : "";
  const std::string heading = heading_of(key);
  if (contents.size() <= heading.size() + kDigestSize || !starts_with(contents, heading)) {
    return {};
  }
  const std::string_view binary = contents.substr(heading.size() + kDigestSize);
  return std::string(contents.substr(heading.size(), kDigestSize) == digest(binary) ? binary : "");
}

Status store_binary(const std::string& folder, std::string_view key, std::string_view binary) {
  make_folders(folder);
  const std::string path = path_of(folder, key);
  std::string draft = path + ".XXXXXX";
  const UniqueFd file(::mkostemp(draft.data(), O_CLOEXEC));
  if (file.is_valid() && write_all(file, heading_of(key) + digest(binary)) &&
      write_all(file, binary) && std::rename(draft.c_str(), path.c_str()) == 0) {
    return Status::ok();
  }
  const int error = errno;
  if (file.is_valid()) {
    ::unlink(draft.c_str());
  }
  return Status::error(RKNN_ERR_FAIL, "cannot write '{}': {}", path, errno_text(error));
}

}  // namespace outcrop::opencl
