#include "gpu/planner.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "gpu/kernels/map.h"

namespace outcrop::gpu {
namespace {

constexpr int64_t kBeforeAllSteps = -1;
constexpr int64_t kAfterAllSteps = INT64_MAX;

}  // namespace

Planner::Planner(const Graph& graph, const GraphPart& part, opencl::Device& device,
                 const Options& options, Purpose purpose)
    : graph_(graph),
      part_(part),
      device_(device),
      options_(options),
      purpose_(purpose),
      plan_(std::make_unique<Plan>()),
      node_(part.first_node) {
  for (size_t number = part.first_node; number < part.end_node; ++number) {
    for (const TensorId id : graph.nodes[number].inputs) {
      readers_.emplace(id, &graph.nodes[number]);
    }
  }
  for (const TensorId id : part.inputs) {
    const Tensor& tensor = graph.tensors[id];
    values_[id] = temporary(tensor.shape, tensor.encoding, host_order(tensor.shape));
    add_border(id, values_[id], true);
  }
}

void Planner::fail(const Status& error) {
  if (status_.is_ok()) {
    status_ = error;
  }
}

void Planner::emit(Step step) {
  if (step.work_items > INT32_MAX - kGroupSize) {
    fail(Status::unsupported("it needs {} work-items, more than kernels count", step.work_items));
  }
  step.node = node_;
  for (const Argument& argument : step.arguments) {
    if (argument.buffer != kNoBuffer) {
      use(argument.buffer, static_cast<int64_t>(plan_->steps.size()));
    }
  }
  plan_->steps.push_back(std::move(step));
}

// ---- Tensors

Value Planner::value_of(TensorId id) {
  if (!is_defined(id)) {
    const Tensor& tensor = graph_.tensors[id];
    values_[id] = borrow({tensor.data.data(), tensor.byte_size()}, tensor.shape, tensor.encoding);
  }
  return values_[id];
}

bool Planner::is_output(TensorId id) const {
  return std::find(part_.outputs.begin(), part_.outputs.end(), id) != part_.outputs.end();
}

Value Planner::room_for(TensorId id, const AxisOrder& order) {
  const Tensor& tensor = graph_.tensors[id];
  const bool is_narrowed =
      tensor.type() == DataType::kFloat32 && options_.allows_float16 && !is_output(id);
  return temporary(tensor.shape, is_narrowed ? kHalfValues : tensor.encoding, order);
}

void Planner::define(TensorId id, Value value) {
  const Tensor& tensor = graph_.tensors[id];
  if (is_output(id)) {
    value = dense(value, host_order(tensor.shape), tensor.encoding);
    add_border(id, value, false);
  } else if (value.encoding != tensor.encoding && tensor.type() != DataType::kFloat32) {
    value = dense(value, value.order(), tensor.encoding);
  }
  values_[id] = std::move(value);
}

void Planner::add_border(TensorId id, const Value& value, bool is_input) {
  const Value callers = {kNoBuffer, value.encoding, value.shape,
                         strides_of(value.shape, Layout::kRowMajor)};
  use(value.buffer, is_input ? kBeforeAllSteps : kAfterAllSteps);
  Step copy = is_input ? copy_step(*this, callers, value) : copy_step(*this, value, callers);
  (is_input ? plan_->inputs : plan_->outputs)
      .push_back({id, graph_.tensors[id].name, value, std::move(copy)});
}

// ---- Fusion

std::vector<const Node*> Planner::readers_of(TensorId id) const {
  if (is_output(id)) {
    return {};
  }
  std::vector<const Node*> nodes;
  const auto [first, end] = readers_.equal_range(id);
  for (auto reader = first; reader != end; ++reader) {
    nodes.push_back(reader->second);
  }
  return nodes;
}

void Planner::absorb(const Node& node, TensorId operand) {
  absorbed_.insert(&node);
  values_[operand] = {};
}

// ---- Values

Value Planner::temporary(const Shape& shape, Encoding encoding, const AxisOrder& order) {
  const int64_t size = element_count(shape) * size_of(encoding.type);
  return {add_buffer({size}), encoding, shape, dense_strides(shape, order)};
}

Value Planner::dense(const Value& value, const AxisOrder& order, Encoding encoding) {
  if (value.encoding == encoding && value.is_dense_in(order)) {
    return {value.buffer, encoding, value.shape, dense_strides(value.shape, order), value.offset};
  }
  Value copy = temporary(value.shape, encoding, order);
  emit(copy_step(*this, value, copy));
  return copy;
}

Value Planner::reshaped(const Value& value, const Shape& shape) {
  if (std::optional<Value> view = value.reshaped(shape)) {
    return *std::move(view);
  }
  const Value copy = dense(value, row_major(value.shape));
  return {copy.buffer, copy.encoding, shape, strides_of(shape, Layout::kRowMajor), copy.offset};
}

Value Planner::borrow(Bytes bytes, const Shape& shape, Encoding encoding) {
  return {add_buffer({bytes.size(), true, bytes}), encoding, shape,
          strides_of(shape, Layout::kRowMajor)};
}

// ---- Buffers

BufferId Planner::add_buffer(const BufferUse& use) {
  // So no type has more elements than a kernel can count.
  if (use.size > std::min<int64_t>(device_.largest_buffer(), INT32_MAX)) {
    fail(Status::unsupported("a buffer of {} bytes is too large for the device", use.size));
  }
  buffers_.push_back(use);
  plan_->buffers.emplace_back();
  return static_cast<BufferId>(buffers_.size()) - 1;
}

BufferId Planner::upload(Bytes bytes) {
  const BufferId buffer = add_buffer({bytes.size(), true});
  send(buffer, bytes);
  return buffer;
}

void Planner::send(BufferId buffer, Bytes bytes) {
  if (!needs_data() || plan_->buffers[buffer].constant) {
    return;
  }
  Result<opencl::SharedBuffer> uploaded = device_.upload(bytes);
  fail(uploaded.status());
  if (uploaded.is_ok()) {
    plan_->buffers[buffer].constant = std::move(uploaded).value();
  }
}

void Planner::use(BufferId buffer, int64_t step) {
  BufferUse& use = buffers_[buffer];
  if (use.is_constant) {
    send(buffer, use.borrowed);
  }
  use.first_step = std::min(use.first_step, step);
  use.last_step = std::max(use.last_step, step);
}

// Largest first, each into the first slot that is free for its whole life. Slots are whole OpenCL
// buffers, since a driver need not order the use of sub-buffers that overlap.
void Planner::assign_slots() {
  std::vector<size_t> by_size(buffers_.size());
  std::iota(by_size.begin(), by_size.end(), 0);
  std::stable_sort(by_size.begin(), by_size.end(), [&](size_t left, size_t right) {
    return buffers_[left].size > buffers_[right].size;
  });
  std::vector<std::vector<const BufferUse*>> slots;
  for (const size_t number : by_size) {
    const BufferUse& use = buffers_[number];
    if (use.is_constant) {
      continue;
    }
    const auto overlaps = [&](const BufferUse* other) {
      return other->first_step <= use.last_step && use.first_step <= other->last_step;
    };
    size_t slot = 0;
    while (slot < slots.size() && std::any_of(slots[slot].begin(), slots[slot].end(), overlaps)) {
      ++slot;
    }
    if (slot == slots.size()) {
      slots.emplace_back();
      plan_->slot_sizes.push_back(use.size);
    }
    slots[slot].push_back(&use);
    plan_->buffers[number].slot = slot;
  }
}

Result<std::unique_ptr<Plan>> Planner::finish() && {
  RETURN_IF_ERROR(status_);
  assign_slots();
  plan_->first_node = part_.first_node;
  plan_->last_node = node_;
  return std::move(plan_);
}

}  // namespace outcrop::gpu
