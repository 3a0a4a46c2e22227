#include "model/onnx/control_flow.h"

#include <set>
#include <utility>

#include "model/onnx/constants.h"
#include "model/onnx/simplify.h"

namespace outcrop::onnx {
namespace {

bool holds_graph(std::string_view attribute) {
  return attribute == "then_branch" || attribute == "else_branch" || attribute == "body";
}

// All names that a graph or those inside it read.
Status collect_reads(const GraphMessage& graph, int depth, std::set<std::string>& names) {
  RETURN_IF_ERROR(check_depth(depth));
  for (const ValueMessage& output : graph.outputs) {
    names.insert(output.name);
  }
  for (const NodeMessage& node : graph.nodes) {
    names.insert(node.inputs.begin(), node.inputs.end());
    for (const auto& [attribute, bytes] : node.nested) {
      if (holds_graph(attribute)) {
        ASSIGN_OR_RETURN(const GraphMessage inner, parse_graph(bytes));
        RETURN_IF_ERROR(collect_reads(inner, depth + 1, names));
      }
    }
  }
  return Status::ok();
}

Result<GraphMessage> graph_attribute(const NodeMessage& message, const char* attribute) {
  const auto bytes = message.nested.find(attribute);
  if (bytes == message.nested.end()) {
    return Status::invalid_model("the {} for '{}' lacks its {}", message.op, message.outputs[0],
                                 attribute);
  }
  return parse_graph(bytes->second);
}

// `formals` describe the inputs that `graph` declares. What it reads from outside becomes further
// inputs of it, and further operands of `node`.
Result<std::shared_ptr<const Graph>> build_body(const GraphMessage& graph,
                                                const std::vector<Tensor>& formals,
                                                GraphBuilder& outer, NodeMessage& node) {
  std::set<std::string> reads;
  RETURN_IF_ERROR(collect_reads(graph, 1, reads));
  GraphBuilder inner = outer.for_body();
  for (size_t number = 0; number < formals.size(); ++number) {
    inner.add_input_like(graph.inputs[number].name, formals[number]);
    reads.erase(graph.inputs[number].name);
  }
  for (const std::string& name : reads) {
    const Tensor* tensor = outer.find(name);
    if (tensor != nullptr && tensor->is_constant) {
      inner.add_constant(name, *tensor);
    } else if (tensor != nullptr) {
      inner.add_input_like(name, *tensor);
      node.inputs.push_back(name);
    }
  }
  RETURN_IF_ERROR(inner.add_body(graph));
  for (const ValueMessage& output : graph.outputs) {
    RETURN_IF_ERROR(inner.add_output(output.name, true));
  }
  Graph body = std::move(inner).finish();
  fold_quantization(body);
  remove_unused(body);
  return std::shared_ptr<const Graph>(std::make_shared<Graph>(std::move(body)));
}

const Tensor& result_of(const Graph& body, size_t number) {
  return body.tensors[body.outputs[number].tensor];
}

bool differ(const Tensor& left, const Tensor& right) {
  return left.is_shape_known && right.is_shape_known &&
         (left.shape != right.shape || left.type() != right.type());
}

// The node's first operands may be left out.
std::string operand_or(NodeMessage& node, size_t number, Tensor fallback, GraphBuilder& builder) {
  if (!node.inputs[number].empty()) {
    return node.inputs[number];
  }
  std::string name = fmt::format("{}#{}", node.outputs[0], number);
  builder.add_constant(name, std::move(fallback));
  return name;
}

}  // namespace

Status add_if(const NodeMessage& message, GraphBuilder& builder) {
  NodeMessage node = message;
  node.inputs.resize(1);
  ControlNode control;
  for (const char* attribute : {"then_branch", "else_branch"}) {
    ASSIGN_OR_RETURN(const GraphMessage branch, graph_attribute(message, attribute));
    if (branch.outputs.size() != node.outputs.size()) {
      return Status::invalid_model("the {} for '{}' has {} results, and not {}", attribute,
                                   node.outputs[0], branch.outputs.size(), node.outputs.size());
    }
    ASSIGN_OR_RETURN(control.bodies.emplace_back(), build_body(branch, {}, builder, node));
  }
  Status problem = Status::ok();
  for (size_t number = 0; number < node.outputs.size(); ++number) {
    control.results.push_back(result_of(*control.bodies[0], number));
    if (differ(control.results.back(), result_of(*control.bodies[1], number))) {
      problem = Status::unsupported("its branches give different shapes or types");
    }
  }
  return builder.add_node(node, node.op, problem, std::move(control));
}

Status add_loop(const NodeMessage& message, GraphBuilder& builder) {
  constexpr size_t kFirstVariable = 2;
  NodeMessage node = message;
  ASSIGN_OR_RETURN(const GraphMessage body, graph_attribute(message, "body"));
  if (node.inputs.size() < kFirstVariable || body.inputs.size() != node.inputs.size() ||
      body.outputs.size() < node.inputs.size() - 1) {
    return Status::invalid_model(
        "the Loop for '{}' has {} operands, but its body takes {} and gives {}; it must take as "
        "many, and give one less",
        node.outputs[0], node.inputs.size(), body.inputs.size(), body.outputs.size());
  }
  const size_t variables = node.inputs.size() - kFirstVariable;
  if (node.outputs.size() > variables) {
    return builder.add_node(node, node.op,
                            Status::unsupported("its shape depends on the values of its count, "
                                                "since it collects a result from each round"));
  }
  node.attributes.set_integer("variables", static_cast<int64_t>(variables));
  // Without a first condition, ONNX ignores the later ones too.
  node.attributes.set_integer("has_condition", node.inputs[1].empty() ? 0 : 1);
  std::vector<Tensor> formals = {make_constant(DataType::kInt64, {}, {0x1p62}),
                                 make_constant(DataType::kBool, {}, {1})};
  for (size_t number = 0; number < node.inputs.size(); ++number) {
    if (number < kFirstVariable) {
      node.inputs[number] = operand_or(node, number, formals[number], builder);
    } else if (const Tensor* first = builder.find(node.inputs[number])) {
      formals.push_back(*first);
    } else {
      return builder.add_node(node, node.op, Status::invalid_model("it lacks a variable"));
    }
  }
  ControlNode control;
  ASSIGN_OR_RETURN(control.bodies.emplace_back(), build_body(body, formals, builder, node));
  Status problem = Status::ok();
  for (size_t number = 0; number < variables; ++number) {
    control.results.push_back(formals[kFirstVariable + number]);
    if (differ(control.results.back(), result_of(*control.bodies[0], 1 + number))) {
      problem = Status::unsupported("its variable {} changes its shape or type", number);
    }
  }
  return builder.add_node(node, node.op, problem, std::move(control));
}

}  // namespace outcrop::onnx
