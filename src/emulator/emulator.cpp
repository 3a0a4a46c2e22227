#include "emulator/emulator.h"

#include <algorithm>

#include "base/limits.h"
#include "base/log.h"
#include "base/text.h"
#include "emulator/operators.h"

namespace outcrop::emulator {
namespace {

using Origin = Attributes::Origin;

// These show in the shapes and types of a node's results, or matter only to training. The last
// two are the reader's own notes for a Loop.
constexpr std::string_view kSettledAttributes =
    "allowzero blocksize consumed_inputs dtype hidden_size is_test keepdims momentum "
    "noop_with_empty_axes num_outputs "
    "output_dtype output_height output_width saturate seed sorted stash_type to "
    "has_condition variables";

bool has_first(const std::vector<TensorId>& ids, size_t count) {
  const auto first_missing = std::find(ids.begin(), ids.end(), kNoTensor);
  return static_cast<size_t>(first_missing - ids.begin()) >= count;
}

std::vector<TensorId> activations_among(const Graph& graph, const std::vector<TensorId>& ids) {
  std::vector<TensorId> activations;
  std::copy_if(ids.begin(), ids.end(), std::back_inserter(activations),
               [&](TensorId id) { return id != kNoTensor && !graph.tensors[id].is_constant; });
  return activations;
}

// Null if there is none.
const Tensor* find_shapeless(const Graph& graph, const Node& node) {
  for (const std::vector<TensorId>* ids : {&node.inputs, &node.outputs}) {
    for (const TensorId id : *ids) {
      if (id != kNoTensor && !graph.tensors[id].is_shape_known) {
        return &graph.tensors[id];
      }
    }
  }
  return nullptr;
}

Status check_types(const Graph& graph, const Node& node, const Operator& row) {
  if (row.computes == Computes::kAnyType) {
    return Status::ok();
  }
  const auto refusal = [](const Tensor& tensor) {
    return Status::unsupported("it is not implemented for {}", name_of(tensor.type()));
  };
  for (const std::vector<TensorId>* ids : {&node.inputs, &node.outputs}) {
    for (const TensorId id : activations_among(graph, *ids)) {
      const Tensor& tensor = graph.tensors[id];
      if (!is_float(tensor.type()) && tensor.type() != DataType::kInt8 &&
          !is_plain_integer(tensor.encoding)) {
        return refusal(tensor);
      }
    }
  }
  const Tensor& first = graph.tensors[node.inputs[0]];
  const Computes needed =
      holds_integers(node, first.encoding) ? Computes::kIntegers : Computes::kReals;
  return row.computes == needed || row.computes == Computes::kRealsOrIntegers ? Status::ok()
                                                                              : refusal(first);
}

// Whether ONNX's defaults would have to stand in for attributes that we do not have.
bool lacks_attributes(const Node& node, const Operator& row) {
  const Origin origin = node.attributes.origin();
  return (origin == Origin::kAbsent || origin == Origin::kUnreadable) && !row.attributes.empty() &&
         !node.convolution;
}

Status check_attributes(const Node& node, const Operator& row) {
  // The NPU has them in its registers. The vendor's CPU code has no more than the file holds.
  if (lacks_attributes(node, row) &&
      (node.is_for_npu || node.attributes.origin() == Origin::kUnreadable)) {
    return Status::unsupported("the file does not hold its attributes ({}) in a known form",
                               row.attributes);
  }
  for (const auto& [name, value] : node.attributes.all()) {
    if (node.attributes.origin() == Origin::kOnnx && !has_word(row.attributes, name) &&
        !has_word(kSettledAttributes, name)) {
      return Status::unsupported("its attribute '{}' is not implemented", name);
    }
  }
  return Status::ok();
}

Status plan_node(const Graph& graph, const Node& node, Planner& planner, Tuning tuning) {
  RETURN_IF_ERROR(find_operator(node.op)->plan(Operation(graph, node, planner, tuning)));
  for (const TensorId result : node.outputs) {
    if (result != kNoTensor && !planner.is_defined(result)) {
      return Status::unsupported("its result '{}' is not implemented", graph.tensors[result].name);
    }
  }
  return Status::ok();
}

// Only its operator knows all that a node must satisfy, so the node is planned once for nothing.
// The plain form packs no weights, and operands that come from outside are not copied.
Status rehearse(const Graph& graph, const Node& node) {
  GraphPart part;
  std::remove_copy(node.inputs.begin(), node.inputs.end(), std::back_inserter(part.inputs),
                   kNoTensor);
  PlanningOptions options;
  options.is_rehearsal = true;
  Planner planner(graph, part, {&kernels::kScalarKernels, ThreadPool::shared(1)}, options);
  return plan_node(graph, node, planner, Tuning::kReferenceOnly);
}

}  // namespace

Status Emulator::supports(const Graph& graph, const Node& node) const {
  RETURN_IF_ERROR(node.problem);
  const Operator* row = find_operator(node.op);
  if (row == nullptr) {
    return Status::unsupported("the operator is unknown");
  }
  if (node.is_for_npu && (row->traits & kNotForNpu) != 0 && !node.convolution) {
    return Status::unsupported("its form for the NPU exists only as register commands");
  }
  if (!has_first(node.inputs, row->required_inputs) ||
      !has_first(node.outputs, (row->traits & kMayOmitFirstResult) != 0 ? 0 : 1)) {
    return Status::invalid_model("it needs {} operands and a result", row->required_inputs);
  }
  RETURN_IF_ERROR(check_attributes(node, *row));
  // The fault is then an earlier node's, and that one is named.
  if (find_shapeless(graph, node) != nullptr && node.bodies.empty()) {
    return Status::ok();
  }
  RETURN_IF_ERROR(check_types(graph, node, *row));
  // The reader has checked the convolutions that it lifted, and their weights are slow to decode.
  return node.convolution ? Status::ok() : rehearse(graph, node);
}

Result<std::unique_ptr<Segment>> Emulator::prepare(const Graph& graph,
                                                   const GraphPart& part) const {
  ASSIGN_OR_RETURN(std::unique_ptr<Segment> segment, plan(graph, part));
  return segment;
}

Result<std::unique_ptr<Plan>> Emulator::plan(const Graph& graph, const GraphPart& part) const {
  Planner planner(graph, part, cpu_, options_);
  for (size_t number = part.first_node; number < part.end_node; ++number) {
    RETURN_IF_ERROR(options_.interruption == nullptr ? Status::ok()
                                                     : options_.interruption->check());
    const Node& node = graph.nodes[number];
    if (const Tensor* shapeless = find_shapeless(graph, node)) {
      return Status::unsupported("{}: the shape of '{}' is unknown; declare it in the value_info",
                                 describe(node), shapeless->name);
    }
    if (const Operator& row = *find_operator(node.op); lacks_attributes(node, row)) {
      write_log_line(
          LogLevel::kWarning,
          fmt::format("the file holds no attributes for {}, so ONNX's defaults apply: {}",
                      describe(node), row.attributes));
    }
    planner.begin_node(number);
    RETURN_IF_ERROR(plan_node(graph, node, planner, tuning_).within(describe(node)));
  }
  std::unique_ptr<Plan> plan = std::move(planner).finish();
  // The reader's estimate does not know all that the operators keep between their steps.
  RETURN_IF_ERROR(limits::kMemory.check(static_cast<double>(plan->arena_size) +
                                        static_cast<double>(plan->scratch_size)));
  return plan;
}

}  // namespace outcrop::emulator
