// A converted model beside the network that it was converted from.
#pragma once

#include <string>

#include "rknn/differences.h"

namespace outcrop::tool {

struct Comparison {
  Differences outputs;
  Differences layers;
};

// Both run on their own results, so errors add up from layer to layer. A layer is compared if the
// source has a tensor with the name and the shape of its result.
Result<Comparison> compare_with_source(const Model& model, const std::vector<Values>& inputs,
                                       const std::string& source_path);

}  // namespace outcrop::tool
