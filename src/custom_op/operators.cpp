#include "custom_op/operators.h"

#include <algorithm>
#include <utility>

#include "base/log.h"

namespace outcrop::custom_op {
namespace {

// The same for one node in all plans for one set of shapes.
std::string key_of_node(const Graph& graph, size_t node) {
  std::string key = std::to_string(node);
  for (const Port& input : graph.inputs) {
    key += to_string(graph.tensors[input.tensor].shape);
  }
  return key;
}

Status check_replaceable(const Node& node) {
  if (node.op != node.source_op) {
    return Status::unsupported("the runtime has turned it into {}; give the node a type of its own",
                               node.op);
  }
  // The ONNX reader notes an operator that it does not know.
  const bool is_only_unknown =
      node.attributes.origin() == Attributes::Origin::kOnnx && node.problem.code() == RKNN_ERR_FAIL;
  return is_only_unknown ? Status::ok() : node.problem;
}

class CustomInstance final : public SegmentInstance {
 public:
  // `builtin` is null unless it runs in the place of the callbacks.
  CustomInstance(const Node& node, size_t number, std::unique_ptr<Call> call,
                 std::unique_ptr<SegmentInstance> builtin)
      : node_(node), number_(number), call_(std::move(call)), builtin_(std::move(builtin)) {}

  Status run(const TensorAddresses& tensors, WorkingMemory lent, NodeTimes* times) override {
    if (builtin_) {
      return builtin_->run(tensors, lent, times);
    }
    const Clock::time_point start = Clock::now();
    if (const Status status = call_->run(node_, tensors); !status.is_ok()) {
      return status.within(describe(node_));
    }
    if (times != nullptr) {
      (*times)[number_] += Clock::now() - start;
    }
    return Status::ok();
  }

  void obey(const Interruption& interruption) override {
    if (builtin_) {
      builtin_->obey(interruption);
    }
  }

 private:
  const Node& node_;
  size_t number_;
  std::unique_ptr<Call> call_;
  std::unique_ptr<SegmentInstance> builtin_;
};

struct CustomSegment final : Segment {
  Result<std::unique_ptr<SegmentInstance>> instantiate() const override {
    ASSIGN_OR_RETURN(std::unique_ptr<Call> call, operators->take_call(*graph, node));
    std::unique_ptr<SegmentInstance> stand_in;
    if (call->prefers_builtin() && builtin) {
      ASSIGN_OR_RETURN(stand_in, builtin->instantiate());
    }
    return std::unique_ptr<SegmentInstance>(std::make_unique<CustomInstance>(
        graph->nodes[node], node, std::move(call), std::move(stand_in)));
  }

  std::shared_ptr<const Operators> operators;
  const Graph* graph = nullptr;
  size_t node = 0;
  std::unique_ptr<Segment> builtin;  // Null if the runtime has no such operator.
};

}  // namespace

Operators::Operators(Definitions definitions, std::unique_ptr<const Backend> builtin, Cpu cpu,
                     DescribeMemory describe_memory)
    : definitions_(std::move(definitions)),
      builtin_(std::move(builtin)),
      cpu_(std::move(cpu)),
      describe_memory_(describe_memory),
      is_on_gpu_(std::all_of(definitions_.begin(), definitions_.end(),
                             [](const auto& each) { return each->device != nullptr; })) {}

// The last one of a type counts, as it does between registrations.
std::shared_ptr<const Definition> Operators::definition_for(const Node& node) const {
  const auto found = std::find_if(definitions_.rbegin(), definitions_.rend(),
                                  [&](const auto& definition) { return definition->names(node); });
  return node.is_for_npu || found == definitions_.rend() ? nullptr : *found;
}

Status Operators::start_calls(const Graph& graph) {
  for (size_t number = 0; number < graph.nodes.size(); ++number) {
    if (definition_for(graph.nodes[number])) {
      ASSIGN_OR_RETURN(std::unique_ptr<Call> call, take_call(graph, number));
      waiting_[key_of_node(graph, number)] = std::move(call);
    }
  }
  for (const std::shared_ptr<const Definition>& definition : definitions_) {
    const auto is_its = [&](const Node& node) { return definition_for(node) == definition; };
    if (!graph.nodes.empty() && std::none_of(graph.nodes.begin(), graph.nodes.end(), is_its)) {
      log(LogLevel::kWarning, "the model leaves no node of the type '{}' to the CPU",
          definition->type);
    }
  }
  return Status::ok();
}

Result<std::unique_ptr<Call>> Operators::take_call(const Graph& graph, size_t node) const {
  std::unique_lock lock(mutex_);
  if (auto entry = waiting_.extract(key_of_node(graph, node))) {
    return std::move(entry.mapped());
  }
  lock.unlock();
  const Node& own = graph.nodes[node];
  RETURN_IF_ERROR(check_replaceable(own).within(describe(own)));
  Result<std::unique_ptr<Call>> call =
      Call::start(definition_for(own), graph, own, cpu_, describe_memory_);
  RETURN_IF_ERROR(call.status().within(describe(own)));
  return call;
}

Status Operators::supports(const Graph& /*graph*/, const Node& node) const {
  return definition_for(node) ? Status::ok() : Status::unsupported("");
}

Result<std::unique_ptr<Segment>> Operators::prepare(const Graph& graph,
                                                    const GraphPart& part) const {
  const Node& node = graph.nodes[part.first_node];
  auto segment = std::make_unique<CustomSegment>();
  segment->operators = shared_from_this();
  segment->graph = &graph;
  segment->node = part.first_node;
  if (definition_for(node)->op.init != nullptr && builtin_->supports(graph, node).is_ok()) {
    ASSIGN_OR_RETURN(segment->builtin, builtin_->prepare(graph, part));
  }
  return std::unique_ptr<Segment>(std::move(segment));
}

}  // namespace outcrop::custom_op
