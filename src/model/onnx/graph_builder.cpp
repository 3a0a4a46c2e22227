#include "model/onnx/graph_builder.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/arithmetic.h"
#include "model/demands.h"
#include "model/onnx/constants.h"
#include "model/onnx/folding.h"
#include "model/onnx/lowering.h"
#include "model/onnx/shapes.h"

namespace outcrop::onnx {
namespace {

bool are_shapes_known(const Graph& graph, const Node& node) {
  return std::all_of(node.inputs.begin(), node.inputs.end(), [&](TensorId id) {
    return id == kNoTensor || graph.tensors[id].is_shape_known;
  });
}

// In the graph an empty operand is one that is left out, and no node writes a constant.
void drop_empty_operands(const Graph& graph, Node& node) {
  for (TensorId& id : node.inputs) {
    id = id == kNoTensor || graph.tensors[id].count() == 0 ? kNoTensor : id;
  }
  for (TensorId& id : node.outputs) {
    id = id == kNoTensor || graph.tensors[id].is_constant ? kNoTensor : id;
  }
  if (node.op == "Concat") {
    node.inputs.erase(std::remove(node.inputs.begin(), node.inputs.end(), kNoTensor),
                      node.inputs.end());
  }
}

// A tensor for a node to write.
Tensor activation_like(const Tensor& source) {
  Tensor tensor;
  tensor.shape = source.shape;
  tensor.encoding = source.encoding;
  tensor.is_shape_known = source.is_shape_known;
  return tensor;
}

// The file's order, but each node behind those that it reads from. Converters to float16 append
// their casts at the end, and other runtimes accept that.
std::vector<const NodeMessage*> in_execution_order(const std::vector<NodeMessage>& nodes) {
  std::map<std::string_view, const NodeMessage*> writers;
  for (const NodeMessage& node : nodes) {
    for (const std::string& name : node.outputs) {
      writers.emplace(name, &node);
    }
  }
  writers.erase("");

  std::vector<const NodeMessage*> order;
  std::set<const NodeMessage*> seen;
  // Each with the number of its next operand. Recursion would let a file choose the stack's depth.
  std::vector<std::pair<const NodeMessage*, size_t>> waiting;
  const auto visit = [&](const NodeMessage* node) {
    if (seen.insert(node).second) {
      waiting.emplace_back(node, 0);
    }
  };
  for (const NodeMessage& root : nodes) {
    for (visit(&root); !waiting.empty();) {
      const NodeMessage* node = waiting.back().first;
      const size_t operand = waiting.back().second++;
      if (operand == node->inputs.size()) {
        order.push_back(node);
        waiting.pop_back();
      } else if (const auto writer = writers.find(node->inputs[operand]); writer != writers.end()) {
        visit(writer->second);
      }
    }
  }
  return order;
}

}  // namespace

Status check_depth(int depth) {
  if (depth > limits::kDeepestBranch) {
    return Status::invalid_model("its branches lie more than {} deep", limits::kDeepestBranch);
  }
  return Status::ok();
}

GraphBuilder::GraphBuilder(int64_t opset, const FileBytes& file)
    : opset_(opset),
      file_(file),
      symbols_(std::make_shared<std::map<std::string, int64_t>>()),
      tally_(std::make_shared<Tally>()) {
  tally_->folding.add_file_bytes(file.bytes.size());
  tally_->copying.add_file_bytes(file.bytes.size());
}

GraphBuilder GraphBuilder::for_body() const {
  GraphBuilder inner(opset_, file_);
  inner.symbols_ = symbols_;
  inner.tally_ = tally_;
  inner.depth_ = depth_;
  return inner;
}

void GraphBuilder::bind(const std::string& symbol, int64_t size) {
  if (!symbol.empty()) {
    (*symbols_)[symbol] = size;
  }
}

const Tensor* GraphBuilder::find(const std::string& name) const {
  const auto found = name.empty() ? ids_.end() : ids_.find(name);
  return found == ids_.end() ? nullptr : &graph_.tensors[found->second];
}

// Two branches may use the same name, so a later tensor hides an earlier one.
TensorId GraphBuilder::define(const std::string& name, Tensor tensor) {
  tensor.name = name;
  ++tally_->tensors;
  // They are only a hint, and every copy of a constant has its own.
  if (!tally_->folding.spend(static_cast<int64_t>(tensor.steps.size()) * kSizeOf<float>).is_ok()) {
    tensor.steps = std::vector<float>();
  }
  graph_.tensors.push_back(std::move(tensor));
  return ids_[name] = static_cast<TensorId>(graph_.tensors.size() - 1);
}

void GraphBuilder::add_input(const std::string& name, Shape shape, DataType type) {
  Tensor tensor;
  tensor.shape = std::move(shape);
  tensor.encoding.type = type;
  graph_.inputs.push_back({define(name, std::move(tensor)), type, {}, {}});
}

void GraphBuilder::add_input_like(const std::string& name, const Tensor& tensor) {
  add_input(name, tensor.shape, tensor.type());
  graph_.tensors.back().is_shape_known = tensor.is_shape_known;
}

void GraphBuilder::add_constant(const std::string& name, Tensor tensor) {
  define(name, std::move(tensor));
}

Result<Tensor> GraphBuilder::read_constant(const TensorMessage& message) {
  ASSIGN_OR_RETURN(Tensor tensor, onnx::read_constant(message, file_));
  const int64_t external_size = file_.external ? file_.external->stored_size() : 0;
  const int64_t growth = external_size - std::exchange(tally_->external_size, external_size);
  tally_->folding.add_file_bytes(growth);
  tally_->copying.add_file_bytes(growth);
  RETURN_IF_ERROR(tally_->copying.spend(tensor.byte_size()));
  return tensor;
}

Status GraphBuilder::add_body(const GraphMessage& body) {
  if (body.has_sparse_initializers) {
    return Status::unsupported("sparse weights are not implemented; save them as dense ones");
  }
  RETURN_IF_ERROR(check_depth(++depth_));
  for (const std::vector<ValueMessage>* values : {&body.values, &body.outputs}) {
    for (const ValueMessage& value : *values) {
      declarations_[value.name] = value;
    }
  }
  for (const TensorMessage& initializer : body.initializers) {
    ASSIGN_OR_RETURN(Tensor tensor, read_constant(initializer));
    add_constant(initializer.name, std::move(tensor));
  }
  for (const NodeMessage* node : in_execution_order(body.nodes)) {
    RETURN_IF_ERROR(lower(*node, *this));
  }
  --depth_;
  return Status::ok();
}

// What the file says of a tensor. A size that it leaves open is 1.
Tensor GraphBuilder::declared(const std::string& name) const {
  Tensor tensor;
  tensor.is_shape_known = false;
  const auto found = declarations_.find(name);
  if (found == declarations_.end()) {
    return tensor;
  }
  const ValueMessage& value = found->second;
  const Result<DataType> type = element_type(value.element_type);
  if (!value.shape || !type.is_ok()) {
    return tensor;
  }
  Shape shape;
  bool is_fixed = true;
  for (const Dimension& dimension : *value.shape) {
    const auto bound = symbols_->find(dimension.symbol);
    const int64_t size = bound == symbols_->end() ? dimension.size : bound->second;
    is_fixed = is_fixed && size > 0;
    shape.push_back(std::max<int64_t>(size, 1));
  }
  if (check_shape(shape).is_ok()) {
    tensor.shape = shape;
    tensor.encoding.type = type.value();
    tensor.is_shape_known = is_fixed;
  }
  return tensor;
}

Result<Tensor> GraphBuilder::infer(const Node& node, size_t number) {
  const ShapeRule& rule = *find_shape_rule(node.op);
  const Site site = {graph_, node, number};
  for (size_t operand = 0; operand < rule.required_operands; ++operand) {
    if (!site.has(operand)) {
      return Status::invalid_model("it needs {} operands", rule.required_operands);
    }
  }
  Tensor tensor;
  ASSIGN_OR_RETURN(tensor.encoding.type,
                   rule.type == nullptr ? site.operand(0).type() : rule.type(site));
  ASSIGN_OR_RETURN(tensor.shape, rule.shape(site));
  RETURN_IF_ERROR(check_shape(tensor.shape));
  tensor.is_constant = tensor.count() == 0;
  // An attempt that fails has taken its time too.
  if (!tensor.is_constant && may_fold(site) && tally_->folding.spend(tensor.byte_size()).is_ok()) {
    fold(site, tensor);
  }
  return tensor;
}

// Where inference has no answer, the file's declaration stands in. The emulator then checks it.
void GraphBuilder::add_results(const std::vector<std::string>& names, Node& node) {
  const bool has_rule = find_shape_rule(node.op) != nullptr;
  // The emulator also knows the vendor's operators, which an ONNX file must not reach by chance.
  if (!has_rule && node.problem.is_ok()) {
    node.problem = Status::unsupported("the operator is unknown");
  }
  const bool can_infer = node.problem.is_ok() && are_shapes_known(graph_, node);
  node.outputs.assign(names.size(), kNoTensor);
  for (size_t number = 0; number < names.size(); ++number) {
    if (names[number].empty()) {
      continue;
    }
    Result<Tensor> tensor = can_infer ? infer(node, number) : declared(names[number]);
    if (const Status failure = tensor.status(); !failure.is_ok()) {
      tensor = declared(names[number]);
      if (failure.code() == RKNN_ERR_MODEL_INVALID || !tensor.value().is_shape_known) {
        node.problem = failure;
      }
    }
    node.outputs[number] = define(names[number], std::move(tensor).value());
  }
}

Status GraphBuilder::add_node(const NodeMessage& message, const std::string& source_op,
                              Status problem, ControlNode control) {
  Node node;
  node.op = message.op;
  node.source_op = source_op;
  node.name = message.name.empty() && !message.outputs.empty() ? message.outputs[0] : message.name;
  node.attributes = message.attributes;
  node.problem = std::move(problem);
  if (std::max(message.inputs.size(), message.outputs.size()) > limits::kMostOperands) {
    return Status::unsupported("{} has more than {} operands or results; split it", describe(node),
                               limits::kMostOperands);
  }
  // One node of the file can make many, each with its name.
  RETURN_IF_ERROR(tally_->copying.spend(static_cast<int64_t>(node.name.size())));
  RETURN_IF_ERROR(check_counts(++tally_->nodes, tally_->tensors + message.outputs.size(), 0, 0));
  for (const std::string& name : message.inputs) {
    if (!name.empty() && find(name) == nullptr) {
      return Status::invalid_model(
          "the model is damaged: {} reads '{}', which nothing can write before it", describe(node),
          name);
    }
    node.inputs.push_back(name.empty() ? kNoTensor : ids_[name]);
  }
  node.bodies = std::move(control.bodies);
  if (node.bodies.empty()) {
    add_results(message.outputs, node);
  }
  for (size_t number = 0; !node.bodies.empty() && number < message.outputs.size(); ++number) {
    const std::string& name = message.outputs[number];
    node.outputs.push_back(name.empty() ? kNoTensor
                                        : define(name, activation_like(control.results[number])));
  }
  drop_empty_operands(graph_, node);
  if (node.op == "Flatten") {
    node.attributes.erase("axis");  // The result's shape says all.
  }
  graph_.nodes.push_back(std::move(node));
  return Status::ok();
}

Status GraphBuilder::add_output(const std::string& name, bool needs_own_tensor) {
  const Tensor* tensor = find(name);
  if (tensor == nullptr) {
    return Status::invalid_model("the model is damaged: no node writes its output '{}'", name);
  }
  if (tensor->count() == 0) {
    return Status::unsupported("the output '{}' has no elements, which the API cannot show", name);
  }
  Port port = {ids_[name], tensor->type(), {}, {}};
  // Only what a node writes reaches the caller.
  if (tensor->is_constant || needs_own_tensor) {
    Node copy;
    copy.attributes.set_origin(Attributes::Origin::kOnnx);
    copy.op = copy.source_op = "Identity";
    copy.name = name;
    copy.inputs = {port.tensor};
    port.tensor = define(name, activation_like(*tensor));
    copy.outputs = {port.tensor};
    graph_.nodes.push_back(std::move(copy));
  }
  graph_.outputs.push_back(std::move(port));
  return Status::ok();
}

}  // namespace outcrop::onnx
