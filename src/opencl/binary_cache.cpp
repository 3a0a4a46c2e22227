#include "opencl/binary_cache.h"

#include "base/file.h"
#include "base/text.h"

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
  RETURN_IF_ERROR(make_folder(folder));
  const std::string front = heading_of(key) + digest(binary);
  return write_file(path_of(folder, key), {Bytes::of(front), Bytes::of(binary)});
}

}  // namespace outcrop::opencl
