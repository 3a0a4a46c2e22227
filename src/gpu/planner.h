#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "base/bytes.h"
#include "gpu/gpu.h"
#include "gpu/plan.h"

namespace outcrop::gpu {

// Kernels count elements in 32 bits, with room to spare for the last tile.
inline constexpr int64_t kMostElements = int64_t{1} << 29;

// Builds a plan, one node after another. Its methods do not fail: it keeps the first error, and
// does no more work on the device from then on.
class Planner {
 public:
  enum class Purpose { kPlan, kRehearsal };

  Planner(const Graph& graph, const GraphPart& part, opencl::Device& device, const Options& options,
          Purpose purpose);

  const Graph& graph() const { return graph_; }
  const Options& options() const { return options_; }
  // False if the plan will never run, so that weights need not be read.
  bool needs_data() const { return purpose_ == Purpose::kPlan && status_.is_ok(); }

  const Status& status() const { return status_; }
  void fail(const Status& error);

  // Later steps count as this node's time.
  void begin_node(size_t node) { node_ = node; }
  void emit(Step step);

  // ---- Tensors

  bool is_defined(TensorId id) const { return values_.count(id) > 0; }
  // Of a constant, or of a tensor that is defined.
  Value value_of(TensorId id);
  // Room for a tensor, in the type that it is stored in.
  Value room_for(TensorId id, const AxisOrder& order);
  // From now on the tensor has these real values, rounded as its type asks.
  void define(TensorId id, Value value);

  // ---- Fusion

  // The nodes that read a tensor, once for each operand. Empty if it is needed outside the part.
  std::vector<const Node*> readers_of(TensorId id) const;
  // An earlier node does this one's work too, and `operand` never exists.
  void absorb(const Node& node, TensorId operand);
  bool is_absorbed(const Node& node) const { return absorbed_.count(&node) > 0; }

  // ---- Values

  Value temporary(const Shape& shape, Encoding encoding, const AxisOrder& order);
  // The value itself if it is so already, and else a copy.
  Value dense(const Value& value, const AxisOrder& order, Encoding encoding);
  Value dense(const Value& value, const AxisOrder& order) {
    return dense(value, order, value.encoding);
  }
  Value reshaped(const Value& value, const Shape& shape);

  // A row-major constant. It is uploaded when a step first uses it, and the bytes last until then.
  Value borrow(Bytes bytes, const Shape& shape, Encoding encoding);
  // The bytes of a borrowed value's buffer. Empty for any other.
  Bytes borrowed_bytes(const Value& value) const { return buffers_[value.buffer].borrowed; }

  template <typename T>
  BufferId upload(const std::vector<T>& elements) {
    return upload(Bytes(elements.data(), static_cast<int64_t>(elements.size() * sizeof(T))));
  }

  Result<std::unique_ptr<Plan>> finish() &&;

 private:
  // A buffer that is no constant is needed from one step through another.
  struct BufferUse {
    int64_t size = 0;
    bool is_constant = false;
    Bytes borrowed = {};
    int64_t first_step = INT64_MAX;
    int64_t last_step = INT64_MIN;
  };

  BufferId add_buffer(const BufferUse& use);
  BufferId upload(Bytes bytes);
  void send(BufferId buffer, Bytes bytes);
  void use(BufferId buffer, int64_t step);
  bool is_output(TensorId id) const;
  void add_border(TensorId id, const Value& value, bool is_input);
  void assign_slots();

  const Graph& graph_;
  const GraphPart& part_;
  opencl::Device& device_;
  const Options& options_;
  Purpose purpose_;
  Status status_ = Status::ok();
  std::unique_ptr<Plan> plan_;
  size_t node_;
  std::vector<BufferUse> buffers_;
  std::map<TensorId, Value> values_;
  std::multimap<TensorId, const Node*> readers_;
  std::set<const Node*> absorbed_;
};

}  // namespace outcrop::gpu
