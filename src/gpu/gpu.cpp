#include "gpu/gpu.h"

#include "gpu/operators.h"

namespace outcrop::gpu {
namespace {

Status plan_node(const Node& node, Planner& planner) {
  RETURN_IF_ERROR(find_operator(node.op)->plan(Operation(node, planner)));
  for (const TensorId result : node.outputs) {
    if (result != kNoTensor && !planner.is_defined(result)) {
      return Status::unsupported("its result '{}' is not implemented",
                                 planner.graph().tensors[result].name);
    }
  }
  return planner.status();
}

// Only its operator knows all that a node must satisfy, so the node is planned once for nothing.
Status rehearse(const Graph& graph, const Node& node, opencl::Device& device,
                const Options& options) {
  RETURN_IF_ERROR(check_form(graph, node));
  GraphPart part;
  for (const TensorId id : node.inputs) {
    if (id != kNoTensor && !graph.tensors[id].is_constant) {
      part.inputs.push_back(id);
    }
  }
  part.outputs = node.outputs;
  Planner planner(graph, part, device, options, Planner::Purpose::kRehearsal);
  return plan_node(node, planner);
}

}  // namespace

Status Gpu::supports(const Graph& graph, const Node& node) const {
  return rehearse(graph, node, *device_, options_).within("on OpenCL");
}

Result<std::unique_ptr<Segment>> Gpu::prepare(const Graph& graph, const GraphPart& part) const {
  // All of them first, since a node may take over those behind it.
  for (size_t number = part.first_node; number < part.end_node; ++number) {
    RETURN_IF_ERROR(supports(graph, graph.nodes[number]).within(describe(graph.nodes[number])));
  }
  Planner planner(graph, part, *device_, options_, Planner::Purpose::kPlan);
  for (size_t number = part.first_node; number < part.end_node; ++number) {
    const Node& node = graph.nodes[number];
    if (!planner.is_absorbed(node)) {
      planner.begin_node(number);
      RETURN_IF_ERROR(plan_node(node, planner).within(describe(node)));
    }
  }
  ASSIGN_OR_RETURN(std::unique_ptr<Plan> plan, std::move(planner).finish());
  RETURN_IF_ERROR(plan->build_programs(device_, options_.cache_folder));
  return std::unique_ptr<Segment>(std::move(plan));
}

}  // namespace outcrop::gpu
