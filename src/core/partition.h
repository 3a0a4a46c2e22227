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

// The first runner that supports the node, or their reasons.
Result<const NodeRunner*> find_runner(const Graph& graph, const Node& node, const Runners& runners);

// An error names every operator that no runner supports, each with its reason.
Result<std::vector<Placement>> partition(const Graph& graph, const Runners& runners);

// Whether all nodes that no runner supports could be operators that the program registers later.
bool lacks_only_custom_operators(const Graph& graph, const Runners& runners);

// Some nodes by themselves, with all their results on the border.
GraphPart isolate(const Graph& graph, size_t first_node, size_t end_node);

}  // namespace outcrop
