// How far two results lie apart: those of a whole network, or of each layer.
#pragma once

#include <string>
#include <vector>

#include "rknn/activations.h"
#include "rknn/npu_layers.h"
#include "rknn/report.h"

namespace outcrop::tool {

struct Difference {
  std::string op;  // Empty for an output.
  std::string name;
  double error = 0;    // |result - reference| / |reference|, in the Euclidean norm.
  double largest = 0;  // Of one element.
  double step = 0;     // Of a quantised result. Otherwise 0.

  static Difference between(const Values& result, const Values& reference);

  // Rounding alone moves a quantised result by a step, which is a large error if it is near zero.
  bool is_beyond(double limit) const;
};
using Differences = std::vector<Difference>;

Differences compare_outputs(const std::vector<rknn_tensor_attr>& attrs,
                            const std::vector<Array>& results,
                            const std::vector<Array>& references);

// Each layer gets its inputs from `activations`, so no error is handed on. The reference is what
// that has, unless there is another NPU.
Result<Differences> compare_layers(const Activations& activations, NpuLayers& tested,
                                   NpuLayers* reference = nullptr);

double worst_error(const Differences& differences);

// Such as "Add:/block/Add (AddRelu)", or "none".
std::string first_beyond(const Differences& layers, double limit);

Json to_table(const Differences& differences);

}  // namespace outcrop::tool
