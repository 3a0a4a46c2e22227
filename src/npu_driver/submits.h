// Which nodes share a job.
#pragma once

#include <vector>

#include "core/backend.h"
#include "npu_driver/device.h"

namespace outcrop::npu_driver {

// Consecutive nodes, of which the first and the last have tasks.
struct Submit {
  size_t first_node = 0;
  size_t last_node = 0;
  bool is_split = false;  // Over the cores. Then it is one node.
  bool loads_table = false;
};

struct Grouping {
  int cores = 1;                     // That work together.
  uint32_t most_tasks = UINT32_MAX;  // A larger node still stays whole.
};

// The CPU must put this node's result in its place before the next node runs.
bool leaves_result_unpacked(const NpuHardware& npu, const Node& node);

std::vector<Submit> group_nodes(const NpuProgram& program, const Graph& graph,
                                const GraphPart& part, Grouping grouping);

// The cores that work together under a mask.
int cores_in(int core_mask);

// As the vendor's runtime allows.
int timeout_for(int64_t task_count);

// Sets the job's cores, ranges and timeout.
void describe_job(const NpuProgram& program, const Submit& submit, int core_mask, Job& job);

// The node that a failed job had reached.
size_t find_failed_node(const NpuProgram& program, const Submit& submit, int core_mask,
                        uint32_t finished_tasks);

}  // namespace outcrop::npu_driver
