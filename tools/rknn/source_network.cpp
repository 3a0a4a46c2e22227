#include "rknn/source_network.h"

#include <algorithm>
#include <map>

#include "api/backends.h"
#include "model/onnx/read_model.h"

namespace outcrop::tool {
namespace {

// The source's port with the same name, or else at the same position.
Result<const Endpoint*> find_partner(const Endpoint& own, const std::vector<Endpoint>& candidates) {
  auto found = std::find_if(candidates.begin(), candidates.end(), [&](const Endpoint& candidate) {
    return candidate.tensor().name == own.tensor().name;
  });
  if (found == candidates.end() && own.index() < candidates.size()) {
    found = candidates.begin() + own.index();
  }
  if (found == candidates.end() || found->tensor().count() != own.tensor().count()) {
    return Status::invalid_argument(
        "{} has the shape {}, and the other model has {}; pass the network that this one was "
        "converted from",
        own.describe(), to_string(own.tensor().shape),
        found == candidates.end() ? "none like it" : to_string(found->tensor().shape));
  }
  return &*found;
}

// A source often leaves its sizes open, and the toolkit has fixed them.
Result<std::shared_ptr<const Model>> load_source(const std::string& path, const Model& model) {
  std::vector<Shape> shapes;
  for (const Endpoint& input : model.inputs()) {
    shapes.push_back(input.tensor().shape);
  }
  ASSIGN_OR_RETURN(const FileBytes bytes, read_model_bytes(path));
  Result<ModelFile> file = read_model_file(bytes);
  if (onnx::is_model(bytes.bytes) && (!file.is_ok() || file.value().info.awaits_shapes)) {
    file = onnx::read_model(bytes, shapes);
  }
  RETURN_IF_ERROR(file.status().within(path));
  return prepare_model(std::move(file).value(), {&model.soc(), BackendKind::kEmulator});
}

Result<std::vector<Values>> inputs_for(const Model& source, const Model& model,
                                       const std::vector<Values>& inputs) {
  std::vector<Values> theirs;
  for (const Endpoint& input : source.inputs()) {
    ASSIGN_OR_RETURN(const Endpoint* partner, find_partner(input, model.inputs()));
    if (!has_same_order(input.tensor().shape, partner->tensor().shape)) {
      return Status::invalid_argument("{} is {} in the source, but {} in the model",
                                      input.describe(), to_string(input.tensor().shape),
                                      to_string(partner->tensor().shape));
    }
    theirs.push_back(inputs[partner->index()]);
  }
  return theirs;
}

Differences compare_by_name(const Activations& ours, const Activations& theirs) {
  const Graph& graph = ours.model().graph();
  const std::vector<Tensor>& their_tensors = theirs.model().graph().tensors;
  std::map<std::string_view, TensorId> their_ids;
  for (size_t id = 0; id < their_tensors.size(); ++id) {
    if (theirs.addresses()[id] != nullptr) {
      their_ids[their_tensors[id].name] = static_cast<TensorId>(id);
    }
  }
  Differences differences;
  for (const GraphPart& layer : layers_of(ours.model().file())) {
    for (const TensorId id : layer.outputs) {
      const auto partner = their_ids.find(graph.tensors[id].name);
      if (partner != their_ids.end() &&
          has_same_order(graph.tensors[id].shape, their_tensors[partner->second].shape)) {
        differences.push_back(
            Difference::between(ours.values_of(id), theirs.values_of(partner->second)));
        differences.back().op = graph.nodes[layer.first_node].source_op;
        differences.back().name = layer_name(graph, layer);
      }
    }
  }
  return differences;
}

}  // namespace

Result<Comparison> compare_with_source(const Model& model, const std::vector<Values>& inputs,
                                       const std::string& source_path) {
  ASSIGN_OR_RETURN(const std::shared_ptr<const Model> source, load_source(source_path, model));
  ASSIGN_OR_RETURN(const std::vector<Values> source_inputs, inputs_for(*source, model, inputs));
  ASSIGN_OR_RETURN(const Activations ours, Activations::compute(model, inputs));
  ASSIGN_OR_RETURN(const Activations theirs, Activations::compute(*source, source_inputs));
  Comparison comparison = {{}, compare_by_name(ours, theirs)};
  for (const Endpoint& output : model.outputs()) {
    ASSIGN_OR_RETURN(const Endpoint* partner, find_partner(output, source->outputs()));
    comparison.outputs.push_back(Difference::between(ours.values_of(output.port().tensor),
                                                     theirs.values_of(partner->port().tensor)));
    comparison.outputs.back().name = output.tensor().name;
  }
  return comparison;
}

}  // namespace outcrop::tool
