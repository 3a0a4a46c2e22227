#include "virtual_npu/rknpu_state.h"

#include <cerrno>

#include "virtual_npu/board.h"

namespace outcrop::virtual_npu {
namespace {

enum Action : uint32_t {
  kGetHardwareVersion = 0,
  kGetDriverVersion = 1,
  kGetFrequency = 2,
  kGetVoltage = 4,
  kReset = 6,
  kClearTraffic = 13,
  kGetDataWritten = 14,
  kGetDataRead = 15,
  kGetWeightsRead = 16,
  kGetTraffic = 17,
  kHasIommu = 18,
  kSetNice = 19,
  kGetTotalSram = 22,
  kGetFreeSram = 23,
  kGetDomain = 24,
  kSetDomain = 25,
};

// For the actions that only answer.
std::optional<uint32_t> answer_to(uint32_t action) {
  constexpr uint32_t kMadeUpHardwareVersion = 0x54524956;
  constexpr uint32_t kHertz = 1'000'000'000;
  constexpr uint32_t kMicrovolts = 800'000;
  switch (action) {
    case kGetHardwareVersion: return board()->npu->version.value_or(kMadeUpHardwareVersion);
    case kGetDriverVersion: return board()->version.number;
    case kGetFrequency: return kHertz;
    case kGetVoltage: return kMicrovolts;
    case kHasIommu: return board()->has_iommu ? 1 : 0;
    case kGetDataWritten:
    case kGetDataRead:
    case kGetWeightsRead:
    case kGetTraffic:
    case kGetTotalSram:
    case kGetFreeSram: return 0;
    default: return std::nullopt;
  }
}

}  // namespace

RknpuState::RknpuState() {
  for (size_t number = 0; number < kDomains; ++number) {
    domains_[number] = std::make_shared<Domain>(number);
  }
}

RknpuState& RknpuState::get() {
  static RknpuState& state = *new RknpuState;  // Programs make requests while they exit.
  return state;
}

bool RknpuState::has_domains() {
  constexpr int kFirstVersion = 906;
  return board()->version.number >= kFirstVersion;
}

// In an older version that field means something else, and is not read.
std::shared_ptr<Domain> RknpuState::enter(uint32_t number) {
  number = has_domains() ? number : 0;
  if (number >= (board()->has_iommu ? kDomains : 1)) {
    return nullptr;
  }
  const std::lock_guard lock(mutex_);
  current_ = number;
  return domains_[current_];
}

std::shared_ptr<Domain> RknpuState::current() {
  const std::lock_guard lock(mutex_);
  return domains_[current_];
}

void RknpuState::publish(const std::shared_ptr<Buffer>& buffer) {
  const std::lock_guard lock(mutex_);
  for (auto entry = buffers_.begin(); entry != buffers_.end();) {
    entry = entry->second.expired() ? buffers_.erase(entry) : std::next(entry);
  }
  buffers_[buffer->serial()] = buffer;
}

std::shared_ptr<Buffer> RknpuState::find(uint64_t serial) {
  const std::lock_guard lock(mutex_);
  const auto found = buffers_.find(serial);
  return found == buffers_.end() ? nullptr : found->second.lock();
}

int RknpuState::act(uint32_t action, uint32_t& value) {
  if (const std::optional<uint32_t> answer = answer_to(action)) {
    value = *answer;
    return 0;
  }
  if (action == kGetDomain && has_domains()) {
    value = current()->number();
    return 0;
  }
  if (action == kSetDomain && has_domains()) {
    return enter(value) ? 0 : EINVAL;
  }
  return action == kReset || action == kClearTraffic || action == kSetNice ? 0 : EINVAL;
}

}  // namespace outcrop::virtual_npu
