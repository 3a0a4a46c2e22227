// What a graph will ask of the machine, estimated before anything is allocated for it.
#pragma once

#include <cstddef>
#include <vector>

#include "base/status.h"
#include "model/model_file.h"

namespace outcrop {

// Ok if a model's numbers of nodes, tensors and ports, its memory and its work are within the
// limits. `part_ends` are the nodes at which a part with memory of its own ends, if there are
// several.
Status check_demands(const ModelFile& model, const std::vector<size_t>& part_ends = {});

// The same for the numbers alone, which a reader knows first.
Status check_counts(size_t nodes, size_t tensors, size_t inputs, size_t outputs);

}  // namespace outcrop
