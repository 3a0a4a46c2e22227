// What computes products. All matmul contexts of a process share one, with its working memory, so
// that a context by itself takes no descriptor and no buffer.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "core/accelerator.h"
#include "matmul/quantization.h"
#include "mem/buffer.h"

namespace outcrop::matmul {

// One run. B is native.
struct Work {
  const Product& product;
  const Quantization& quantization;
  const mem::Region& a;
  const mem::Region& b;
  const mem::Region& c;
  // We have packed and synced it, and nobody else writes it.
  bool is_b_ours = false;
  int core_mask = RKNN_NPU_CORE_AUTO;
  int domain = 0;
};

// Any thread may call these.
class Engine {
 public:
  virtual ~Engine() = default;

  // Ok, or why it cannot compute this.
  virtual Status check(const Product& product, const Quantization& quantization) const = 0;

  // For rknn_create_mem.
  virtual Result<std::shared_ptr<mem::Buffer>> allocate(const MemoryRequest& request,
                                                        int domain) = 0;

  virtual Status run(const Work& work) = 0;

  // Memory for a B that we pack. Small ones share a buffer, since each takes a descriptor.
  Result<mem::Region> allocate_packed(int64_t size, int domain);

 protected:
  virtual Result<std::shared_ptr<mem::Buffer>> allocate_private(int64_t size, int domain) = 0;

 private:
  std::mutex mutex_;
  std::weak_ptr<mem::Buffer> slab_;
  int64_t slab_used_ = 0;
  int slab_domain_ = 0;
};

// Working memory. There is as much as runs have needed at the same time.
template <typename Workspace>
class WorkspacePool {
 public:
  // Calls use(Workspace&), which returns a Status.
  template <typename Use>
  Status lend(Use use) {
    std::unique_ptr<Workspace> workspace = take();
    Status status = use(*workspace);
    const std::lock_guard lock(mutex_);
    free_.push_back(std::move(workspace));
    return status;
  }

 private:
  std::unique_ptr<Workspace> take() {
    const std::lock_guard lock(mutex_);
    if (free_.empty()) {
      return std::make_unique<Workspace>();
    }
    std::unique_ptr<Workspace> workspace = std::move(free_.back());
    free_.pop_back();
    return workspace;
  }

  std::mutex mutex_;
  std::vector<std::unique_ptr<Workspace>> free_;
};

}  // namespace outcrop::matmul
