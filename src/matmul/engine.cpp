#include "matmul/engine.h"

#include "base/aligned_buffer.h"
#include "base/arithmetic.h"

namespace outcrop::matmul {

Result<mem::Region> Engine::allocate_packed(int64_t size, int domain) {
  constexpr int64_t kLargestSlab = int64_t{16} << 20;
  if (size > kLargestSlab / 4) {
    ASSIGN_OR_RETURN(std::shared_ptr<mem::Buffer> own, allocate_private(size, domain));
    return mem::Region{std::move(own), 0, size};
  }
  const std::lock_guard lock(mutex_);
  std::shared_ptr<mem::Buffer> slab = slab_.lock();
  if (!slab || slab_domain_ != domain || slab_used_ + size > slab->size()) {
    // They grow, so that a program with one small product pays for no more.
    const int64_t doubled = slab ? std::min(2 * slab->size(), kLargestSlab) : 0;
    ASSIGN_OR_RETURN(slab, allocate_private(std::max(size, doubled), domain));
    slab_ = slab;
    slab_used_ = 0;
    slab_domain_ = domain;
  }
  const int64_t offset = slab_used_;
  slab_used_ += round_up(size, kCacheLine);
  return mem::Region{std::move(slab), offset, size};
}

}  // namespace outcrop::matmul
