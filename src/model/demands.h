// What a graph will ask of the machine, estimated before anything is allocated for it.
#pragma once

#include <cstddef>
#include <vector>

#include "base/status.h"
#include "model/model_file.h"

namespace outcrop {

// Ok if a model's layers, its memory and its work are within the limits. `part_ends` are the nodes
// at which a part with memory of its own ends, if there are several.
Status check_demands(const ModelFile& model, const std::vector<size_t>& part_ends = {});

// Ok if these numbers, which a reader knows first, are within the limits.
Status check_counts(size_t nodes, size_t tensors, size_t inputs, size_t outputs);

}  // namespace outcrop
