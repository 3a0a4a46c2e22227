// Which runner runs which nodes.
#pragma once

#include <vector>

#include "core/backend.h"

namespace outcrop {

using Runners = std::vector<const NodeRunner*>;

struct Placement {
  const NodeRunner* runner = nullptr;
  GraphPart part;
};

// The runner of one node, and why those before it do not take the node.
struct RunnerChoice {
  const NodeRunner* runner = nullptr;
  Status refusals = Status::ok();
};

RunnerChoice choose_runner(const Graph& graph, const Node& node, const Runners& runners);

// Ok if each node has a runner. Otherwise it names the others, with their reasons.
Status check_choices(const Graph& graph, const std::vector<RunnerChoice>& choices);

// Whether all nodes without a runner could be operators that the program registers later.
bool lacks_only_custom_operators(const Graph& graph, const std::vector<RunnerChoice>& choices);

// Each node has a runner.
std::vector<Placement> group_into_parts(const Graph& graph,
                                        const std::vector<RunnerChoice>& choices);

// All these steps in one.
Result<std::vector<Placement>> partition(const Graph& graph, const Runners& runners);

// One part for each layer, with all its results on the border. `origins` has the layer of each
// node. If it is empty, each node is one.
std::vector<Placement> split_into_layers(const Graph& graph, const std::vector<size_t>& origins,
                                         const std::vector<Placement>& placements);

// Some nodes by themselves, with all their results on the border.
GraphPart isolate(const Graph& graph, size_t first_node, size_t end_node);

}  // namespace outcrop
