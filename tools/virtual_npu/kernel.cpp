#include "virtual_npu/kernel.h"

#include <fcntl.h>

#include <atomic>
#include <filesystem>
#include <map>

#include "base/environment.h"
#include "virtual_npu/faults.h"
#include "virtual_npu/heap.h"
#include "virtual_npu/paths.h"

namespace outcrop::virtual_npu {
namespace {

// An open node is an empty memfd. It is known by its inode, so copies of the descriptor work too.
struct OpenFiles {
  std::mutex mutex;
  std::map<FileId, std::shared_ptr<OpenFile>> files;
};

OpenFiles& open_files() {
  static OpenFiles& files = *new OpenFiles;  // Programs close files while they exit.
  return files;
}

// Until then, no call costs more than this load.
std::atomic<bool> has_opened_node = false;

std::shared_ptr<OpenFile> find_file(int fd) {
  const std::optional<FileId> id = has_opened_node && fd >= 0 ? id_of(fd) : std::nullopt;
  if (!id) {
    return nullptr;
  }
  const std::lock_guard lock(open_files().mutex);
  const auto found = open_files().files.find(*id);
  return found == open_files().files.end() ? nullptr : found->second;
}

bool has_copy(int fd) {
  std::error_code ignored;
  for (const auto& link : std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
    const int other = parse_integer(link.path().filename().string()).value_or(fd);
    if (other != fd && id_of(other) == id_of(fd)) {
      return true;
    }
  }
  return false;
}

int result_of(int error) {
  errno = error == 0 ? errno : error;
  return error == 0 ? 0 : -1;
}

}  // namespace

std::optional<int> open_path(const char* path, int flags) {
  const Entry* entry = find_entry(path);
  if (entry == nullptr || entry->kind == Entry::Kind::kFolder) {
    return std::nullopt;
  }
  const bool is_node = entry->kind == Entry::Kind::kNode;
  if (entry->kind == Entry::Kind::kMissing || (is_node && !entry->open)) {
    return result_of(is_node ? EACCES : ENOENT);
  }
  UniqueFd file(::memfd_create("virtual-npu", (flags & O_CLOEXEC) != 0 ? MFD_CLOEXEC : 0));
  const std::optional<FileId> id = id_of(file.get());
  if (!id || ::pwrite(file.get(), entry->text.data(), entry->text.size(), 0) < 0) {
    return result_of(EMFILE);
  }
  if (is_node) {
    std::shared_ptr<OpenFile> opened = entry->open();
    const std::lock_guard lock(open_files().mutex);
    open_files().files[*id] = std::move(opened);
    has_opened_node = true;
  }
  return file.release();
}

std::optional<int> serve_ioctl(int fd, const Request& request) {
  if (const std::shared_ptr<OpenFile> file = find_file(fd)) {
    if (is_due(InjectedFault::kGone)) {
      return result_of(ENODEV);
    }
    return result_of(is_due(InjectedFault::kInterrupt) ? EINTR : file->ioctl(request));
  }
  const std::optional<int> error = serve_dma_buf(fd, request);
  return error ? std::optional(result_of(*error)) : std::nullopt;
}

std::optional<std::shared_ptr<Pages>> find_pages(int fd, int64_t offset) {
  const std::shared_ptr<OpenFile> file = find_file(fd);
  return file ? std::optional(file->pages_at(offset)) : std::nullopt;
}

void note_close(int fd) {
  // It outlives the lock, since its buffers close descriptors too.
  const std::shared_ptr<OpenFile> file = find_file(fd);
  if (file && !has_copy(fd)) {
    const std::lock_guard lock(open_files().mutex);
    open_files().files.erase(id_of(fd).value_or(FileId()));
  }
}

}  // namespace outcrop::virtual_npu
