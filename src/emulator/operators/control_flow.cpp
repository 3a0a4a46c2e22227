// If and Loop. Each body is a plan of its own, whose memory lies in the arena around it.
#include <cstring>
#include <map>
#include <utility>

#include "base/arithmetic.h"
#include "emulator/emulator.h"
#include "emulator/operators.h"

namespace outcrop::emulator {
namespace {

const Tensor& tensor_of(const Graph& graph, const Port& port) { return graph.tensors[port.tensor]; }

Value room_like(Planner& planner, const Tensor& tensor) {
  return planner.temporary(tensor.shape, tensor.encoding, Layout::kChannelsLast);
}

// An operand in the form in which a body takes it.
Value operand_like(const Operation& operation, size_t number, const Tensor& formal) {
  return operation.planner().in_encoding(operation.operand(number, Layout::kChannelsLast),
                                         formal.encoding);
}

Status expect_one(const Tensor& tensor, DataType type) {
  if (tensor.count() != 1 || tensor.type() != type) {
    return Status::invalid_model("'{}' is {} of {}, but must be one {}", tensor.name,
                                 to_string(tensor.shape), name_of(tensor.type()), name_of(type));
  }
  return Status::ok();
}

class Body {
 public:
  // Adds all values that a run touches to `used`.
  static Result<Body> plan(const Operation& operation, const Graph& graph,
                           const std::vector<Value>& inputs, const std::vector<Value>& outputs,
                           std::vector<Value>& used);

  void run(const Frame& frame) const {
    auto* addresses = frame.at<uint8_t*>(addresses_);
    plan_->find_buffers(frame.at(arena_), addresses,
                        [&](TensorId tensor) { return frame.at(ports_.at(tensor)); });
    Frame inner = frame;
    inner.buffers = addresses;
    for (size_t step = 0; step < plan_->steps.size() && frame.failure == nullptr; ++step) {
      plan_->steps[step].step->run(inner);
    }
  }

 private:
  std::shared_ptr<const Plan> plan_;
  std::map<TensorId, BufferId> ports_;
  BufferId arena_ = 0;
  BufferId addresses_ = 0;
};

Result<Body> Body::plan(const Operation& operation, const Graph& graph,
                        const std::vector<Value>& inputs, const std::vector<Value>& outputs,
                        std::vector<Value>& used) {
  Planner& planner = operation.planner();
  const Emulator emulator(planner.cpu(),
                          operation.is_tuned() ? Tuning::kTuned : Tuning::kReferenceOnly,
                          {planner.options().weights, {}, planner.options().interruption});
  Body body;
  if (planner.options().is_rehearsal) {
    for (const Node& node : graph.nodes) {
      RETURN_IF_ERROR(emulator.supports(graph, node).within(describe(node)));
    }
    return body;
  }
  GraphPart whole = {0, graph.nodes.size(), {}, {}};
  for (size_t number = 0; number < inputs.size(); ++number) {
    body.ports_[whole.inputs.emplace_back(graph.inputs[number].tensor)] = inputs[number].buffer;
  }
  for (size_t number = 0; number < outputs.size(); ++number) {
    body.ports_[whole.outputs.emplace_back(graph.outputs[number].tensor)] = outputs[number].buffer;
  }
  ASSIGN_OR_RETURN(body.plan_, emulator.plan(graph, whole));
  const auto add_bytes = [&](int64_t size) {
    return used.emplace_back(planner.temporary({size}, {DataType::kUInt8}, Layout::kRowMajor))
        .buffer;
  };
  body.arena_ = add_bytes(body.plan_->arena_size);
  body.addresses_ = add_bytes(static_cast<int64_t>(body.plan_->buffers.size()) * kSizeOf<uint8_t*>);
  planner.reserve_scratch(body.plan_->scratch_size);
  used.insert(used.end(), inputs.begin(), inputs.end());
  used.insert(used.end(), outputs.begin(), outputs.end());
  return body;
}

// Only the ONNX reader makes such nodes, and it has matched the bodies with the operands.
Status expect_bodies(const Operation& operation) {
  return operation.node().bodies.empty() ? Status::unsupported("the file does not hold its graphs")
                                         : Status::ok();
}

void define_results(const Operation& operation, const std::vector<Value>& values, size_t first) {
  for (size_t number = 0; first + number < values.size(); ++number) {
    if (operation.has_output(number)) {
      operation.define(values[first + number], number);
    }
  }
}

Status plan_if(const Operation& operation) {
  RETURN_IF_ERROR(expect_bodies(operation));
  RETURN_IF_ERROR(expect_one(operation.input(0), DataType::kBool));
  const auto& graphs = operation.node().bodies;
  std::vector<Value> results;
  for (const Port& output : graphs[0]->outputs) {
    results.push_back(room_like(operation.planner(), tensor_of(*graphs[0], output)));
  }
  std::vector<Value> used = {operation.operand(0)};
  std::vector<Body> branches;
  size_t next_operand = 1;
  for (const auto& graph : graphs) {
    std::vector<Value> inputs;
    for (const Port& input : graph->inputs) {
      if (!operation.has_input(next_operand)) {
        return Status::unsupported("a branch reads a tensor without elements");
      }
      inputs.push_back(operand_like(operation, next_operand++, tensor_of(*graph, input)));
    }
    ASSIGN_OR_RETURN(branches.emplace_back(), Body::plan(operation, *graph, inputs, results, used));
  }
  operation.planner().emit(used, [branches, condition = used[0].buffer](const Frame& frame) {
    branches[*frame.at(condition) != 0 ? 0 : 1].run(frame);
  });
  define_results(operation, results, 0);
  return Status::ok();
}

struct Loop {
  // A value that goes from the body's result to its input.
  struct Carry {
    BufferId first;
    BufferId current;
    BufferId next;
    int64_t size;
  };

  void operator()(const Frame& frame) const {
    for (const Carry& carry : carries) {
      std::memcpy(frame.at(carry.current), frame.at(carry.first), carry.size);
    }
    const Clock::time_point end = Clock::now() + frame.interruption.loop_limit;
    const auto count = load_unaligned<int64_t>(frame.at(largest_count));
    for (int64_t number = 0; number < count && frame.failure == nullptr; ++number) {
      if (has_condition && *frame.at(carries.front().current) == 0) {
        return;
      }
      if (frame.interruption.has_come() || Clock::now() > end) {
        return frame.fail(kLoopTooLong);
      }
      *frame.at<int64_t>(round) = number;
      body.run(frame);
      for (const Carry& carry : carries) {
        std::memcpy(frame.at(carry.current), frame.at(carry.next), carry.size);
      }
    }
  }

  Body body;
  BufferId largest_count = 0;
  BufferId round = 0;
  bool has_condition = true;
  std::vector<Carry> carries;  // The condition, and then the variables.
};

Status plan_loop(const Operation& operation) {
  enum Operand : size_t { kCount, kCondition, kFirstVariable };
  RETURN_IF_ERROR(expect_bodies(operation));
  const Graph& graph = *operation.node().bodies[0];
  RETURN_IF_ERROR(expect_one(operation.input(kCount), DataType::kInt64));
  RETURN_IF_ERROR(expect_one(operation.input(kCondition), DataType::kBool));
  RETURN_IF_ERROR(expect_one(tensor_of(graph, graph.outputs[0]), DataType::kBool));
  Planner& planner = operation.planner();
  const auto carried = static_cast<size_t>(operation.attributes().integer("variables", 0)) + 1;
  std::vector<Value> used = {operation.operand(kCount)};
  std::vector<Value> inputs = {room_like(planner, tensor_of(graph, graph.inputs[kCount]))};
  std::vector<Value> outputs;
  Loop loop = {
      {}, used[0].buffer, inputs[0].buffer, operation.attributes().flag("has_condition"), {}};
  for (size_t number = kCondition; number < graph.inputs.size(); ++number) {
    const Tensor& formal = tensor_of(graph, graph.inputs[number]);
    if (!operation.has_input(number)) {
      return Status::unsupported("one of its variables has no elements, which the API cannot show");
    }
    const Value given = used.emplace_back(operand_like(operation, number, formal));
    if (outputs.size() == carried) {
      inputs.push_back(given);
      continue;
    }
    loop.carries.push_back({given.buffer, inputs.emplace_back(room_like(planner, formal)).buffer,
                            outputs.emplace_back(room_like(planner, formal)).buffer,
                            formal.byte_size()});
  }
  ASSIGN_OR_RETURN(loop.body, Body::plan(operation, graph, inputs, outputs, used));
  planner.emit(used, std::move(loop));
  inputs.resize(kCondition + carried);
  define_results(operation, inputs, kFirstVariable);
  return Status::ok();
}

}  // namespace

OperatorTable control_flow_operators() {
  constexpr unsigned kTraits = kNotForNpu | kMayOmitFirstResult;
  return {
      {"If", 1, plan_if, Computes::kAnyType, "", kTraits},
      {"Loop", 2, plan_loop, Computes::kAnyType, "", kTraits},
  };
}

}  // namespace outcrop::emulator
