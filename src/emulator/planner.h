#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/backend.h"
#include "core/weight_store.h"
#include "emulator/arena.h"
#include "emulator/plan.h"
#include "kernels/channel_transform.h"

namespace outcrop::emulator {

// A dense array in one of the plan's buffers.
struct Value {
  BufferId buffer = 0;
  Shape shape;
  Encoding encoding;
  Layout layout = Layout::kRowMajor;

  DataType type() const { return encoding.type; }
  int64_t count() const { return element_count(shape); }
  Strides strides() const { return strides_of(shape, layout); }
};

// Some elements of a value. The offset and the strides count elements.
struct View {
  int64_t offset = 0;
  Strides strides;
};

// Both pointers may be null, and are needed only while planning.
struct PlanningOptions {
  WeightStore* weights = nullptr;
  // Names the graph and its shapes in the store. If it is empty, no layer is stored.
  std::string store_key = {};
  const Interruption* interruption = nullptr;
  bool is_rehearsal = false;  // The plan will never run.
};

// Builds a plan, one node after another.
//
// An operator asks for its operands in the layout and encoding that suit it, and defines its result
// in whichever it produced. The planner adds the conversions that are really needed, so
// convolutions pass channels-last int8 to each other untouched.
class Planner {
 public:
  Planner(const Graph& graph, const GraphPart& part, Cpu cpu, PlanningOptions options);

  const Cpu& cpu() const { return plan_->cpu; }
  const PlanningOptions& options() const { return options_; }

  // Later steps count as this node's time.
  void begin_node(size_t node) {
    node_ = node;
    node_layers_ = 0;
  }
  // The name of the node's next layer in the store. Empty if it is not to be stored.
  std::string next_layer_key();

  bool is_defined(TensorId tensor) const { return values_.count(tensor) > 0; }
  // A tensor that is defined already, in the layout that it has.
  Value value_of(TensorId id);
  // From now on `tensor` is this, stored in the tensor's own encoding.
  void define(TensorId tensor, const Value& value);

  Value temporary(Shape shape, Encoding encoding, Layout layout);
  Value in_layout(const Value& value, Layout layout);
  Value in_encoding(const Value& value, Encoding encoding);
  // The same elements in row-major order, under another shape of as many.
  Value reshaped(const Value& value, Shape shape);
  // By numpy's rule. The value must be broadcastable.
  Value repeated(const Value& value, const Shape& shape, Layout layout);
  // A row-major copy that steps may overwrite.
  Value copy_of(const Value& value);
  // A constant scalar.
  Value scalar(double real, Encoding encoding);

  // A step that applies `function` to each element. If that differs between channels, `source` is
  // channels-last. An addend is like the result but for its scale and zero point.
  Value transform(const Value& source, const ChannelFunction& function, Encoding encoding,
                  const std::optional<Value>& addend = std::nullopt);
  // A step that copies elements of `shape` between two views of one element size.
  void copy(const Shape& shape, const Value& source, const View& from, const Value& target,
            const View& to);
  // A step that gathers a view into a dense value.
  Value gather(Shape shape, const Value& source, const View& from, Layout layout);

  // A step that calls function(frame). It may touch only `values`, and its scratch.
  template <typename Function>
  void emit(const std::vector<Value>& values, Function function) {
    struct FunctionStep final : Step {
      explicit FunctionStep(Function&& function) : function(std::move(function)) {}
      void run(const Frame& frame) const override { function(frame); }
      Function function;
    };
    add_step(values, std::unique_ptr<Step>(new FunctionStep(std::move(function))));
  }

  // Each thread gets at least this many bytes, which keep nothing from step to step.
  void reserve_scratch(int64_t size);

  std::unique_ptr<Plan> finish() &&;

 private:
  void add_step(const std::vector<Value>& values, std::unique_ptr<Step> step);
  Value constant(Shape shape, Encoding encoding, Layout layout);
  bool is_constant(const Value& value) const { return plan_->buffers[value.buffer].is_constant(); }
  uint8_t* constant_data(const Value& value) const;
  void deliver(TensorId tensor);

  const Graph& graph_;
  const GraphPart& part_;
  std::unique_ptr<Plan> plan_;
  PlanningOptions options_;
  size_t node_ = 0;
  int node_layers_ = 0;
  std::vector<Lifetime> lifetimes_;  // By buffer.
  std::map<TensorId, Value> values_;
};

}  // namespace outcrop::emulator
