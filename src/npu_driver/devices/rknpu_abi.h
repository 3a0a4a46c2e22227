// The requests of the vendor's kernel driver. They are the same on all architectures.
#pragma once

#include <array>
#include <cstdint>

namespace outcrop::npu_driver::rknpu {

enum class Request : unsigned { kAction, kSubmit, kCreate, kMap, kDestroy, kSync };

enum class Action : uint32_t {
  kGetHardwareVersion = 0,
  kGetDriverVersion = 1,
  kHasIommu = 18,
  kSetNice = 19,
  kGetTotalSram = 22,
  kGetFreeSram = 23,
  kGetDomain = 24,
  kSetDomain = 25,
};

struct ActionArgument {
  Action action;
  uint32_t value;
};

// As the driver reports them: 908 is 0.9.8.
inline constexpr uint32_t kOldestVersion = 700;
inline constexpr uint32_t kFirstVersionWithDomains = 906;
inline constexpr int kDomains = 16;

enum MemoryFlag : uint32_t {
  kScattered = 0x001,
  kCacheable = 0x002,
  kWriteCombining = 0x004,
  kKernelMapping = 0x008,
  kTrySram = 0x100,
  kTryNpuBuffer = 0x200,
};

struct CreateArgument {
  uint32_t handle;
  uint32_t flags;
  uint64_t size;
  uint64_t object;  // A pointer of the kernel's, which it trusts.
  uint64_t address;
  uint64_t sram_size;
  int32_t domain;
  uint32_t core_mask;
};

// Older drivers lack the last fields.
inline constexpr std::array<unsigned, 3> kCreateArgumentSizes = {48, 40, 32};
static_assert(sizeof(CreateArgument) == kCreateArgumentSizes[0]);

struct MapArgument {
  uint32_t handle;
  uint32_t reserved;
  uint64_t offset;
};

struct DestroyArgument {
  uint32_t handle;
  uint32_t reserved;
  uint64_t object;
};

struct SyncArgument {
  uint32_t direction;
  uint32_t reserved;
  uint64_t object;
  uint64_t offset;
  uint64_t size;
};

enum JobFlag : uint32_t {
  kFetchCommands = 0x01,
  kOverlapTasks = 0x04,
  kFenceOut = 0x10,
};

struct Range {
  uint32_t first;
  uint32_t count;
};

struct SubmitArgument {
  static constexpr size_t kSlots = 5;
  static constexpr size_t kFirstSlotOfThreeCores = 2;

  uint32_t flags;
  uint32_t timeout_ms;
  Range range;  // SoCs with several cores read `slots` instead.
  uint32_t finished_tasks;
  int32_t priority;
  uint64_t task_object;
  uint32_t domain;
  uint32_t reserved;
  uint64_t task_base_address;
  int64_t elapsed_ns;
  uint32_t core_mask;
  int32_t fence_fd;
  std::array<Range, kSlots> slots;
};

}  // namespace outcrop::npu_driver::rknpu
