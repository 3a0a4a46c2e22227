#include "text/base/mapped_file.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <system_error>

#include "text/base/error.h"

namespace outcrop::text {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

[[noreturn]] void unreadable(const std::string& path, int reason) {
  refuse_model("cannot read ", path, ": ", std::generic_category().message(reason));
}

}  // namespace

MappedFile::MappedFile(const std::string& path) {
  // Asked before opening, which would wait for the writer of a pipe.
  struct stat facts {};
  if (::stat(path.c_str(), &facts) != 0) {
    unreadable(path, errno);
  }
  if (!S_ISREG(facts.st_mode)) {
    refuse_model(path, " is not a plain file");
  }
  if (facts.st_size > PTRDIFF_MAX) {
    refuse_model(path, " is too large for a 32-bit program");
  }
  const auto size = static_cast<size_t>(facts.st_size);
  if (size == 0) {
    return;  // mmap takes no empty range.
  }
  const std::unique_ptr<std::FILE, CloseFile> file(std::fopen(path.c_str(), "rbe"));
  void* address =
      file ? ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, ::fileno(file.get()), 0) : MAP_FAILED;
  if (address == MAP_FAILED) {
    unreadable(path, errno);
  }
  region_ = {address, Unmap{size}};
}

void MappedFile::release_pages(std::string_view part) {
  const size_t lead = reinterpret_cast<uintptr_t>(part.data()) % ::sysconf(_SC_PAGESIZE);
  ::madvise(const_cast<char*>(part.data()) - lead, lead + part.size(), MADV_DONTNEED);
}

void MappedFile::Unmap::operator()(void* address) const { ::munmap(address, size); }

}  // namespace outcrop::text
