#include "virtual_npu/pages.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/arithmetic.h"
#include "base/large_files.h"
#include "base/text.h"
#include "virtual_npu/board.h"

namespace outcrop::virtual_npu {
namespace {

constexpr const char* kCachedName = "virtual-dmabuf-cached";
constexpr const char* kUncachedName = "virtual-dmabuf-uncached";

// It stands for a cache line. A unit that still holds its poison is one that the CPU has not
// written.
constexpr int64_t kUnit = sizeof(uint64_t);

// It depends on the place, so that a copy of poison is none.
uint64_t poison_of(int64_t unit) {
  constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  return static_cast<uint64_t>(unit + 1) * kGoldenRatio;
}

struct Registry {
  std::mutex mutex;
  std::map<FileId, std::weak_ptr<Pages>> pages;
};

Registry& registry() {
  static Registry& registry = *new Registry;  // Programs free buffers while they exit.
  return registry;
}

UniqueFd create_file(const char* name, int64_t size) {
  UniqueFd file(::memfd_create(name, MFD_CLOEXEC));
  return file.is_valid() && ::ftruncate64(file.get(), size) == 0 ? std::move(file) : UniqueFd();
}

}  // namespace

UniqueFd create_dma_buf(int64_t size, Caching caching) {
  return create_file(caching == Caching::kCached ? kCachedName : kUncachedName,
                     round_up(size, ::sysconf(_SC_PAGESIZE)));
}

std::optional<Caching> caching_of(int fd) {
  constexpr size_t kRoom = 64;
  constexpr std::string_view kPrefix = "/memfd:";
  std::array<char, kRoom> link{};
  if (::readlink(fmt::format("/proc/self/fd/{}", fd).c_str(), link.data(), link.size() - 1) < 0 ||
      !starts_with(link.data(), kPrefix)) {
    return std::nullopt;
  }
  const std::string_view name = link.data() + kPrefix.size();
  if (starts_with(name, kCachedName)) {
    return Caching::kCached;
  }
  return starts_with(name, kUncachedName) ? std::optional(Caching::kUncached) : std::nullopt;
}

std::optional<FileId> id_of(int fd) {
  struct stat64 facts {};
  return ::fstat64(fd, &facts) == 0 ? std::optional(FileId(facts.st_dev, facts.st_ino))
                                    : std::nullopt;
}

std::shared_ptr<Pages> Pages::find(int fd) {
  const std::optional<FileId> id = id_of(fd);
  const std::lock_guard lock(registry().mutex);
  const auto found = id ? registry().pages.find(*id) : registry().pages.end();
  return found == registry().pages.end() ? nullptr : found->second.lock();
}

std::shared_ptr<Pages> Pages::of(int fd) {
  if (std::shared_ptr<Pages> known = find(fd)) {
    return known;
  }
  const std::optional<FileId> id = id_of(fd);
  const int64_t size = round_up(std::max<int64_t>(::lseek64(fd, 0, SEEK_END), 0), kUnit);
  const bool is_split = caching_of(fd) == Caching::kCached && !board()->is_instant;
  UniqueFd own(::fcntl(fd, F_DUPFD_CLOEXEC, 0));
  Result<Mapping> cpu = Mapping::create(fd, size);
  Result<Mapping> device =
      is_split ? Mapping::create(create_file("virtual-npu-view", size).get(), size) : Mapping();
  if (!id || !own.is_valid() || !cpu.is_ok() || !device.is_ok()) {
    return nullptr;
  }
  std::shared_ptr<Pages> pages(
      new Pages(std::move(own), size, std::move(cpu).value(), std::move(device).value()));
  const std::lock_guard lock(registry().mutex);
  registry().pages[*id] = pages;
  return pages;
}

Pages::Pages(UniqueFd fd, int64_t size, Mapping cpu, Mapping device)
    : Block(device.data() != nullptr ? device.data() : cpu.data(), size),
      fd_(std::move(fd)),
      cpu_(std::move(cpu)),
      device_(std::move(device)),
      owner_(::getpid()) {}

// The kernel too syncs a buffer that it unmaps. It may live on as a dma-buf.
Pages::~Pages() {
  const bool needs_sync = is_split() && owner_ == ::getpid();
  for (int64_t unit = 0; needs_sync && unit < size() / kUnit; ++unit) {
    if (is_poisoned(unit)) {
      std::memcpy(cpu_.data() + unit * kUnit, device_.data() + unit * kUnit, kUnit);
    }
  }
  const std::lock_guard lock(registry().mutex);
  const auto found = registry().pages.find(id_of(fd()).value_or(FileId()));
  if (found != registry().pages.end() && found->second.expired()) {
    registry().pages.erase(found);
  }
}

bool Pages::is_poisoned(int64_t unit) const {
  return load_unaligned<uint64_t>(cpu_.data() + unit * kUnit) == poison_of(unit);
}

void Pages::sync_to_device(int64_t offset, int64_t size) {
  const std::lock_guard lock(mutex_);
  const int64_t end = std::min(offset + size, this->size());
  for (int64_t unit = offset / kUnit; is_split() && unit * kUnit < end; ++unit) {
    if (!is_poisoned(unit)) {
      std::memcpy(device_.data() + unit * kUnit, cpu_.data() + unit * kUnit, kUnit);
    }
  }
}

// Like a real invalidation, it drops what the CPU has written in the range and not synced.
void Pages::sync_from_device(int64_t offset, int64_t size) {
  const std::lock_guard lock(mutex_);
  int64_t end = std::min(offset + size, this->size());
  if (!is_split() || offset >= end) {
    return;
  }
  offset = is_poisoned(offset / kUnit) ? offset / kUnit * kUnit : offset;
  end = is_poisoned((end - 1) / kUnit) ? round_up(end, kUnit) : end;
  std::memcpy(cpu_.data() + offset, device_.data() + offset, end - offset);
}

void Pages::write(int64_t offset, Bytes bytes) {
  const std::lock_guard lock(mutex_);
  Block::write(offset, bytes);
  const int64_t end = offset + bytes.size();
  for (int64_t unit = offset / kUnit; is_split() && unit * kUnit < end; ++unit) {
    const int64_t first = std::max(unit * kUnit, offset);
    const int64_t count = std::min((unit + 1) * kUnit, end) - first;
    if (count == kUnit) {
      const uint64_t poison = poison_of(unit);
      std::memcpy(cpu_.data() + first, &poison, kUnit);
    } else if (!is_poisoned(unit)) {
      std::memcpy(cpu_.data() + first, device_.data() + first, count);
    }
  }
}

}  // namespace outcrop::virtual_npu
