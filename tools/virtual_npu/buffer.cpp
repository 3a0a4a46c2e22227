#include "virtual_npu/buffer.h"

#include <atomic>

#include "virtual_npu/board.h"
#include "virtual_npu/faults.h"
#include "virtual_npu/trace.h"

namespace outcrop::virtual_npu {

Domain::Domain(int number) : number_(number), space_(board()->domain_size) {}

std::optional<uint32_t> Domain::map(const std::shared_ptr<Pages>& pages) {
  const std::lock_guard lock(mutex_);
  return space_.map(pages);
}

void Domain::unmap(uint32_t address) {
  const std::lock_guard lock(mutex_);
  space_.unmap(address);
}

npu_sim::AddressSpace Domain::snapshot() const {
  const std::lock_guard lock(mutex_);
  return space_;
}

std::shared_ptr<Buffer> Buffer::allocate(int64_t size, Caching caching,
                                         std::shared_ptr<Domain> domain) {
  if (is_due(InjectedFault::kNoMemory) || size < 0 || size > board()->domain_size) {
    return nullptr;
  }
  return map(Pages::of(create_dma_buf(size, caching).get()), std::move(domain));
}

// The kernel syncs what it maps for a device.
std::shared_ptr<Buffer> Buffer::import(const std::shared_ptr<Pages>& pages,
                                       std::shared_ptr<Domain> domain) {
  pages->sync_to_device(0, pages->size());
  return is_due(InjectedFault::kNoMemory) ? nullptr : map(pages, std::move(domain));
}

std::shared_ptr<Buffer> Buffer::map(const std::shared_ptr<Pages>& pages,
                                    std::shared_ptr<Domain> domain) {
  const std::optional<uint32_t> address = pages ? domain->map(pages) : std::nullopt;
  if (!address) {
    return nullptr;
  }
  trace("ALLOCATED", R"(, "domain": {}, "address": {}, "size": {})", domain->number(), *address,
        pages->size());
  return std::shared_ptr<Buffer>(new Buffer(pages, std::move(domain), *address));
}

// A DRM device's offsets start at 4 GiB.
Buffer::Buffer(std::shared_ptr<Pages> pages, std::shared_ptr<Domain> domain, uint32_t address)
    : pages_(std::move(pages)), domain_(std::move(domain)), address_(address) {
  static std::atomic<uint64_t> next_serial = npu_sim::AddressSpace::kWholeSize;
  serial_ = next_serial.fetch_add(::sysconf(_SC_PAGESIZE));
}

Buffer::~Buffer() {
  domain_->unmap(address_);
  trace("FREED", R"(, "domain": {}, "address": {})", domain_->number(), address_);
}

}  // namespace outcrop::virtual_npu
