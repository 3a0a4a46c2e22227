// Memory, as the CPU and as the NPU see it.
#pragma once

#include <sys/types.h>

#include <memory>
#include <mutex>
#include <optional>

#include "base/mapping.h"
#include "base/unique_fd.h"
#include "npu_sim/address_space.h"

namespace outcrop::virtual_npu {

enum class Caching { kCached, kUncached };

// A dma-buf is a memfd with a special name. Invalid if there is no memory.
UniqueFd create_dma_buf(int64_t size, Caching caching);

// Empty if the descriptor is not one of those.
std::optional<Caching> caching_of(int fd);

// Descriptors of the same file have the same.
using FileId = std::pair<dev_t, ino_t>;
std::optional<FileId> id_of(int fd);

// A buffer while a driver has it. If it is cached, the NPU has a view of its own: the CPU's writes
// reach that only with a sync, and where the NPU has written, the CPU reads poison until a sync.
class Pages final : public npu_sim::Block {
 public:
  // Null if `fd` is no memory. Any other file than our dma-bufs counts as uncached.
  static std::shared_ptr<Pages> of(int fd);
  // Null unless some driver has them.
  static std::shared_ptr<Pages> find(int fd);

  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages() override;

  int fd() const { return fd_.get(); }
  int64_t size() const { return bytes().size(); }
  uint8_t* cpu_view() const { return cpu_.data(); }

  // Both cut the range to the buffer.
  void sync_to_device(int64_t offset, int64_t size);
  void sync_from_device(int64_t offset, int64_t size);

  void write(int64_t offset, Bytes bytes) override;

 private:
  Pages(UniqueFd fd, int64_t size, Mapping cpu, Mapping device);

  bool is_split() const { return device_.data() != nullptr; }
  bool is_poisoned(int64_t unit) const;

  UniqueFd fd_;
  Mapping cpu_;
  Mapping device_;
  pid_t owner_;
  std::mutex mutex_;
};

}  // namespace outcrop::virtual_npu
