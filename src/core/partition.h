// Which backend runs which nodes.
#pragma once

#include <vector>

#include "core/backend.h"

namespace outcrop {

struct Placement {
  const Backend* backend = nullptr;
  GraphPart part;
};

// Each node goes to the first backend that supports it. An error names every operator that none
// does, each with its reason.
Result<std::vector<Placement>> partition(const Graph& graph,
                                         const std::vector<const Backend*>& backends);

// Whether all nodes that no backend supports could be operators that the program registers later.
bool lacks_only_custom_operators(const Graph& graph, const std::vector<const Backend*>& backends);

}  // namespace outcrop
