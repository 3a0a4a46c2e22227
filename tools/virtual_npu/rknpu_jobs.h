// SUBMIT of the vendor's driver.
#pragma once

#include <array>

#include "virtual_npu/buffer.h"

namespace outcrop::virtual_npu {

struct TaskSpan {
  uint32_t start;
  uint32_t number;
};

// The fields have the kernel's names.
struct RknpuSubmit {
  uint32_t flags;
  uint32_t timeout;
  TaskSpan tasks;
  uint32_t task_counter;
  int32_t priority;
  uint64_t task_obj_addr;
  uint32_t iommu_domain_id;
  uint32_t reserved;
  uint64_t task_base_addr;
  int64_t hw_elapse_time;
  uint32_t core_mask;
  int32_t fence_fd;
  std::array<TaskSpan, 5> subcore_task;
};

// An errno, or 0.
int run_rknpu_job(RknpuSubmit& submit, const Buffer& tasks, const Domain& domain);

}  // namespace outcrop::virtual_npu
