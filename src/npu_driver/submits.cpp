#include "npu_driver/submits.h"

#include <algorithm>
#include <bitset>

namespace outcrop::npu_driver {
namespace {

const std::array<TaskRange, kMostNpuCores>& tasks_of(const NodeTasks& node, int cores) {
  return cores == 1 ? node.alone : cores == 2 ? node.two_cores : node.three_cores;
}

}  // namespace

bool leaves_result_unpacked(const NpuHardware& npu, const Node& node) {
  return npu.leaves_products_unpacked && node.source_op == "MatMul";
}

std::vector<Submit> group_nodes(const NpuProgram& program, const Graph& graph,
                                const GraphPart& part, Grouping grouping) {
  const auto first_core = [&](size_t node) {
    return tasks_of(program.nodes[node], grouping.cores)[0];
  };
  // The end of a job is the only barrier between cores, so a split node has a job of its own.
  const auto can_join = [&](const Submit& earlier, const Submit& later) {
    const TaskRange added = first_core(later.first_node);
    return !earlier.is_split && !later.is_split &&
           (!program.npu->ends_submits_at_tables || earlier.loads_table == later.loads_table) &&
           first_core(earlier.last_node).end() == added.first &&
           added.end() - first_core(earlier.first_node).first <= grouping.most_tasks;
  };
  std::vector<Submit> submits;
  bool is_open = false;
  for (size_t number = part.first_node; number < part.end_node; ++number) {
    const NodeTasks& node = program.nodes[number];
    is_open = is_open && !node.follows_port;
    if (first_core(number).count == 0) {
      continue;
    }
    const bool is_split = grouping.cores > 1 && tasks_of(node, grouping.cores)[1].count > 0;
    const Submit submit = {number, number, is_split, node.loads_table};
    if (is_open && can_join(submits.back(), submit)) {
      submits.back().last_node = number;
      submits.back().loads_table = submits.back().loads_table || submit.loads_table;
    } else {
      submits.push_back(submit);
    }
    is_open = !leaves_result_unpacked(*program.npu, graph.nodes[number]);
  }
  return submits;
}

int cores_in(int core_mask) {
  return std::max(static_cast<int>(std::bitset<kMostNpuCores>(core_mask).count()), 1);
}

int timeout_for(int64_t task_count) {
  constexpr int64_t kMillisecondsPerTask = 30;
  return static_cast<int>(
      std::clamp<int64_t>(kMillisecondsPerTask * task_count, kDefaultTimeoutMs, INT32_MAX));
}

void describe_job(const NpuProgram& program, const Submit& submit, int core_mask, Job& job) {
  const int cores = cores_in(core_mask);
  job.core_mask = cores == 1 || submit.is_split ? core_mask : RKNN_NPU_CORE_0;
  job.may_overlap_tasks = !submit.loads_table;
  int64_t task_count = 0;
  for (size_t core = 0; core < job.ranges.size(); ++core) {
    const uint32_t first = tasks_of(program.nodes[submit.first_node], cores)[core].first;
    const uint32_t end = tasks_of(program.nodes[submit.last_node], cores)[core].end();
    job.ranges[core] =
        cores == 1 || job.runs_on(core) ? TaskRange{first, end - first} : TaskRange{};
    task_count += job.runs_on(core) ? job.ranges[core].count : 0;
  }
  job.timeout_ms = timeout_for(task_count);
}

size_t find_failed_node(const NpuProgram& program, const Submit& submit, int core_mask,
                        uint32_t finished_tasks) {
  for (size_t number = submit.first_node; number < submit.last_node; ++number) {
    const uint32_t count = tasks_of(program.nodes[number], cores_in(core_mask))[0].count;
    if (finished_tasks < count) {
      return number;
    }
    finished_tasks -= count;
  }
  return submit.last_node;
}

}  // namespace outcrop::npu_driver
