#pragma once

#include <array>
#include <map>

#include "virtual_npu/buffer.h"

namespace outcrop::virtual_npu {

// What all open files of the vendor's driver share: the domains, the buffers, and the actions.
class RknpuState {
 public:
  static RknpuState& get();

  // Whether its version has them.
  static bool has_domains();

  // The whole NPU is in one domain at a time. Null if there is no such domain.
  std::shared_ptr<Domain> enter(uint32_t number);
  std::shared_ptr<Domain> current();

  // Lets find() know the buffer by its serial, as long as it lives.
  void publish(const std::shared_ptr<Buffer>& buffer);
  std::shared_ptr<Buffer> find(uint64_t serial);

  // An errno, or 0.
  int act(uint32_t action, uint32_t& value);

 private:
  static constexpr size_t kDomains = 16;

  RknpuState();

  std::mutex mutex_;
  std::array<std::shared_ptr<Domain>, kDomains> domains_;
  size_t current_ = 0;
  std::map<uint64_t, std::weak_ptr<Buffer>> buffers_;
};

}  // namespace outcrop::virtual_npu
