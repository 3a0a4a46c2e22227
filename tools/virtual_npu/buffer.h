// A driver's buffers, and the address spaces that they lie in.
#pragma once

#include <chrono>
#include <memory>
#include <mutex>

#include "virtual_npu/pages.h"

namespace outcrop::virtual_npu {

class Domain {
 public:
  explicit Domain(int number);

  int number() const { return number_; }
  std::optional<uint32_t> map(const std::shared_ptr<Pages>& pages);
  void unmap(uint32_t address);

  // For a job, whose buffers then last until it ends.
  npu_sim::AddressSpace snapshot() const;

 private:
  int number_;
  mutable std::mutex mutex_;
  npu_sim::AddressSpace space_;
};

class Buffer {
 public:
  // Both are null if there is no memory, or no room in the domain.
  static std::shared_ptr<Buffer> allocate(int64_t size, Caching caching,
                                          std::shared_ptr<Domain> domain);
  static std::shared_ptr<Buffer> import(const std::shared_ptr<Pages>& pages,
                                        std::shared_ptr<Domain> domain);

  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  const std::shared_ptr<Pages>& pages() const { return pages_; }
  const Domain& domain() const { return *domain_; }
  uint32_t address() const { return address_; }

  // No other buffer ever has the same. It serves as the kernel's pointer and as the offset to map.
  uint64_t serial() const { return serial_; }

  // What the drivers note.
  uint32_t flags = 0;
  std::chrono::steady_clock::time_point busy_until;

 private:
  Buffer(std::shared_ptr<Pages> pages, std::shared_ptr<Domain> domain, uint32_t address);

  static std::shared_ptr<Buffer> map(const std::shared_ptr<Pages>& pages,
                                     std::shared_ptr<Domain> domain);

  std::shared_ptr<Pages> pages_;
  std::shared_ptr<Domain> domain_;
  uint32_t address_;
  uint64_t serial_;
};

}  // namespace outcrop::virtual_npu
