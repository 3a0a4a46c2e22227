#include "llm/mapped_file.h"

#include <sys/mman.h>

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <system_error>

namespace example {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

}  // namespace

MappedFile::MappedFile(const std::string& path) {
  std::error_code error;
  const uintmax_t file_size = std::filesystem::file_size(path, error);
  if (error) {
    throw std::system_error(error, "cannot read " + path);
  }
  const auto size = static_cast<size_t>(file_size);
  if (size != file_size) {
    throw std::runtime_error(path + " is too large for a 32-bit program");
  }
  if (size == 0) {
    return;  // mmap takes no empty range.
  }
  const std::unique_ptr<std::FILE, CloseFile> file(std::fopen(path.c_str(), "rb"));
  void* address =
      file ? ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, ::fileno(file.get()), 0) : MAP_FAILED;
  if (address == MAP_FAILED) {
    const int reason = errno;
    throw std::system_error(reason, std::generic_category(), "cannot read " + path);
  }
  region_ = {address, Unmap{size}};
}

void MappedFile::Unmap::operator()(void* address) const { ::munmap(address, size); }

}  // namespace example
