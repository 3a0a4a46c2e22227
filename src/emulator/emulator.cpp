#include "emulator/emulator.h"

#include <algorithm>

#include "emulator/operators.h"

namespace outcrop::emulator {
namespace {

// Wider integers are indices and counts, which float32 arithmetic would round.
Status check_real_types(const Graph& graph, const std::vector<TensorId>& ids) {
  for (const TensorId id : ids) {
    if (id == kNoTensor || graph.tensors[id].is_constant) {
      continue;
    }
    const DataType type = graph.tensors[id].type();
    if (!is_float(type) && type != DataType::kInt8) {
      return Status::unsupported("it is not implemented for {}", name_of(type));
    }
  }
  return Status::ok();
}

bool has_first(const std::vector<TensorId>& ids, size_t count) {
  const auto first_missing = std::find(ids.begin(), ids.end(), kNoTensor);
  return static_cast<size_t>(first_missing - ids.begin()) >= count;
}

}  // namespace

Status Emulator::supports(const Graph& graph, const Node& node) const {
  RETURN_IF_ERROR(node.problem);
  const Operator* row = find_operator(node.op);
  if (row == nullptr) {
    return Status::unsupported("the operator is unknown");
  }
  const bool makes_indices = row->computes == Computes::kIndicesOfReals;
  if (!has_first(node.inputs, row->required_inputs) ||
      !has_first(node.outputs, makes_indices ? 0 : 1)) {
    return Status::invalid_model("it needs {} operands and a result", row->required_inputs);
  }
  if (row->computes == Computes::kAnyType ||
      (row->computes == Computes::kRealsOrIntegers &&
       is_plain_integer(graph.tensors[node.outputs[0]].encoding))) {
    return Status::ok();
  }
  RETURN_IF_ERROR(check_real_types(graph, node.inputs));
  if (!makes_indices) {
    RETURN_IF_ERROR(check_real_types(graph, node.outputs));
  }
  return Status::ok();
}

Result<std::unique_ptr<Segment>> Emulator::prepare(const Graph& graph,
                                                   const GraphPart& part) const {
  Planner planner(graph, part, cpu_);
  for (size_t number = part.first_node; number < part.end_node; ++number) {
    const Node& node = graph.nodes[number];
    planner.begin_node(number);
    const Operation operation(graph, node, planner, tuning_);
    RETURN_IF_ERROR(find_operator(node.op)->plan(operation).within(describe(node)));
    for (const TensorId result : node.outputs) {
      if (result != kNoTensor && !planner.is_defined(result)) {
        return Status::unsupported("{}: its result '{}' is not implemented", describe(node),
                                   graph.tensors[result].name);
      }
    }
  }
  return std::unique_ptr<Segment>(std::move(planner).finish());
}

}  // namespace outcrop::emulator
