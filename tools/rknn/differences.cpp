#include "rknn/differences.h"

#include <algorithm>
#include <cmath>

#include "rknn/progress.h"

namespace outcrop::tool {
namespace {

Values values_in(const Array& array) {
  Values values(array.count());
  for (size_t index = 0; index < values.size(); ++index) {
    values[index] = array.at(static_cast<int64_t>(index));
  }
  return values;
}

// The real values of each of the layer's outputs.
Result<std::vector<Values>> run_layer(NpuLayers& npu, size_t number, const GraphPart& layer,
                                      const Activations& activations) {
  const std::vector<Tensor>& tensors = activations.model().graph().tensors;
  TensorAddresses addresses = activations.addresses();
  std::vector<AlignedBuffer> buffers;
  for (const TensorId id : layer.outputs) {
    addresses[id] = buffers.emplace_back(tensors[id].byte_size()).data();
  }
  RETURN_IF_ERROR(npu.run(number, addresses));
  std::vector<Values> results;
  for (const TensorId id : layer.outputs) {
    results.push_back(real_values(tensors[id], addresses[id]));
  }
  return results;
}

}  // namespace

Difference Difference::between(const Values& result, const Values& reference) {
  constexpr double kSmallestNorm = 1e-6;
  Difference difference;
  double gaps = 0;
  double norm = 0;
  for (size_t index = 0; index < result.size(); ++index) {
    const double ours = result[index];
    const double theirs = reference[index];
    const bool is_alike = ours == theirs || (std::isnan(ours) && std::isnan(theirs));
    const double gap = is_alike                    ? 0
                       : std::isnan(ours - theirs) ? HUGE_VAL
                                                   : std::abs(ours - theirs);
    gaps += gap * gap;
    norm += std::isfinite(theirs) ? theirs * theirs : 0;
    difference.largest = std::max(difference.largest, gap);
  }
  difference.error = std::sqrt(gaps) / std::max(std::sqrt(norm), kSmallestNorm);
  return difference;
}

bool Difference::is_beyond(double limit) const {
  constexpr double kRoundingSteps = 2.5;
  return error > limit && largest > kRoundingSteps * step;
}

Differences compare_outputs(const std::vector<rknn_tensor_attr>& attrs,
                            const std::vector<Array>& results,
                            const std::vector<Array>& references) {
  Differences differences;
  for (const rknn_tensor_attr& attr : attrs) {
    differences.push_back(
        Difference::between(values_in(results[attr.index]), values_in(references[attr.index])));
    differences.back().name = attr.name;
  }
  return differences;
}

Result<Differences> compare_layers(const Activations& activations, NpuLayers& tested,
                                   NpuLayers* reference) {
  const Graph& graph = activations.model().graph();
  const std::vector<GraphPart> layers = layers_of(activations.model().file());
  Differences differences;
  Progress progress("layers", static_cast<int64_t>(layers.size()));
  for (size_t number = 0; number < layers.size(); ++number, progress.advance()) {
    const GraphPart& layer = layers[number];
    if (!tested.has(number) || (reference != nullptr && !reference->has(number))) {
      continue;
    }
    ASSIGN_OR_RETURN(const std::vector<Values> results,
                     run_layer(tested, number, layer, activations));
    std::vector<Values> expected;
    if (reference != nullptr) {
      ASSIGN_OR_RETURN(expected, run_layer(*reference, number, layer, activations));
    }
    for (size_t index = 0; index < results.size(); ++index) {
      const TensorId id = layer.outputs[index];
      Difference difference = Difference::between(
          results[index], reference != nullptr ? expected[index] : activations.values_of(id));
      difference.op = graph.nodes[layer.first_node].source_op;
      difference.name = layer_name(graph, layer);
      difference.step = is_float(graph.tensors[id].type()) ? 0 : graph.tensors[id].encoding.scale;
      differences.push_back(std::move(difference));
    }
  }
  return differences;
}

double worst_error(const Differences& differences) {
  double worst = 0;
  for (const Difference& difference : differences) {
    worst = std::max(worst, difference.error);
  }
  return worst;
}

std::string first_beyond(const Differences& layers, double limit) {
  const auto first = std::find_if(layers.begin(), layers.end(),
                                  [&](const Difference& layer) { return layer.is_beyond(limit); });
  return first == layers.end() ? "none" : fmt::format("{} ({})", first->name, first->op);
}

Json to_table(const Differences& differences) {
  Json rows = Json::array();
  for (const Difference& difference : differences) {
    Json& row = rows.emplace_back();
    if (!difference.op.empty()) {
      row["op"] = difference.op;
    }
    row["error"] = difference.error;
    row["largest_difference"] = difference.largest;
    row["name"] = difference.name;
  }
  return rows;
}

}  // namespace outcrop::tool
