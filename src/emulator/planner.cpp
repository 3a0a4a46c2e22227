#include "emulator/planner.h"

#include <algorithm>
#include <limits>

#include "base/arithmetic.h"
#include "kernels/strided_copy.h"

namespace outcrop::emulator {

using kernels::ChannelTransform;
using kernels::StridedCopy;

Planner::Planner(const Graph& graph, const GraphPart& part, Cpu cpu, PlanningOptions options)
    : graph_(graph), part_(part), plan_(std::make_unique<Plan>()), options_(std::move(options)) {
  plan_->graph = &graph;
  plan_->cpu = std::move(cpu);
  for (const TensorId id : part.inputs) {
    const Tensor& tensor = graph.tensors[id];
    values_[id] = temporary(tensor.shape, tensor.encoding, Layout::kChannelsLast);
    plan_->buffers.back().border_tensor = id;
  }
}

std::string Planner::next_layer_key() {
  if (options_.weights == nullptr || options_.store_key.empty()) {
    return {};
  }
  return fmt::format("{} {}.{}", options_.store_key, node_, node_layers_++);
}

Value Planner::temporary(Shape shape, Encoding encoding, Layout layout) {
  const int64_t size = element_count(shape) * size_of(encoding.type);
  lifetimes_.push_back({size, std::numeric_limits<int64_t>::max(), 0});
  plan_->buffers.emplace_back();
  return {static_cast<BufferId>(plan_->buffers.size() - 1), std::move(shape), encoding, layout};
}

Value Planner::constant(Shape shape, Encoding encoding, Layout layout) {
  Value value = temporary(std::move(shape), encoding, layout);
  plan_->buffers.back().constant = AlignedBuffer(lifetimes_.back().size);
  return value;
}

uint8_t* Planner::constant_data(const Value& value) const {
  return const_cast<uint8_t*>(plan_->buffers[value.buffer].constant.data());  // Not shared yet.
}

Value Planner::value_of(TensorId id) {
  const Tensor& tensor = graph_.tensors[id];
  if (tensor.is_constant && values_.count(id) == 0) {
    values_[id] = constant(tensor.shape, tensor.encoding, Layout::kRowMajor);
    std::copy(tensor.data.begin(), tensor.data.end(), constant_data(values_[id]));
  }
  return values_.at(id);
}

void Planner::define(TensorId tensor, const Value& value) {
  values_[tensor] = in_encoding(value, graph_.tensors[tensor].encoding);
  if (std::find(part_.outputs.begin(), part_.outputs.end(), tensor) != part_.outputs.end()) {
    deliver(tensor);
  }
}

// Where it can, the step that made the value writes straight into the border's memory.
void Planner::deliver(TensorId tensor) {
  Value value = in_layout(values_[tensor], Layout::kChannelsLast);
  if (!plan_->buffers[value.buffer].is_in_arena()) {
    value = gather(value.shape, value, {0, value.strides()}, value.layout);
  }
  plan_->buffers[value.buffer].border_tensor = tensor;
}

Value Planner::in_layout(const Value& value, Layout layout) {
  if (value.layout == layout || has_one_layout(value.shape)) {
    return {value.buffer, value.shape, value.encoding, layout};
  }
  if (!is_constant(value)) {
    return gather(value.shape, value, {0, value.strides()}, layout);
  }
  Value result = constant(value.shape, value.encoding, layout);
  StridedCopy(value.shape, value.strides(), result.strides(), size_of(value.type()))
      .run(constant_data(value), constant_data(result), *cpu().threads);
  return result;
}

Value Planner::in_encoding(const Value& value, Encoding encoding) {
  if (value.encoding == encoding) {
    return value;
  }
  if (!is_constant(value)) {
    return transform(value, kernels::dequantizing(value.encoding), encoding);
  }
  Value result = constant(value.shape, encoding, value.layout);
  ChannelTransform::between(*cpu().kernels, value.encoding, encoding)
      .run(constant_data(value), nullptr, constant_data(result), value.count());
  return result;
}

Value Planner::reshaped(const Value& value, Shape shape) {
  Value result = value.shape == shape ? value : in_layout(value, Layout::kRowMajor);
  result.shape = std::move(shape);
  return result;
}

Value Planner::repeated(const Value& value, const Shape& shape, Layout layout) {
  if (value.shape == shape) {
    return in_layout(value, layout);
  }
  return gather(shape, value, {0, broadcast_strides(value.shape, value.strides(), shape)}, layout);
}

Value Planner::copy_of(const Value& value) {
  return gather(value.shape, value, {0, value.strides()}, Layout::kRowMajor);
}

Value Planner::scalar(double real, Encoding encoding) {
  Value value = constant({}, encoding, Layout::kRowMajor);
  store_element(encoding.type, constant_data(value), 0,
                real / encoding.scale + encoding.zero_point);
  return value;
}

Value Planner::transform(const Value& source, const ChannelFunction& function, Encoding encoding,
                         const std::optional<Value>& addend) {
  Value result = temporary(source.shape, encoding, source.layout);
  ChannelTransform transform(*cpu().kernels, source.type(), function, encoding,
                             addend ? std::optional(addend->encoding) : std::nullopt);
  emit({source, addend.value_or(source), result},
       [transform = std::move(transform), source, addend, result](const Frame& frame) {
         transform.run(frame.at(source.buffer), addend ? frame.at(addend->buffer) : nullptr,
                       frame.at(result.buffer), source.count(), frame.threads);
       });
  return result;
}

void Planner::copy(const Shape& shape, const Value& source, const View& from, const Value& target,
                   const View& to) {
  const int64_t size = size_of(source.type());
  emit({source, target}, [copy = StridedCopy(shape, from.strides, to.strides, size),
                          source = source.buffer, source_offset = from.offset * size,
                          target = target.buffer,
                          target_offset = to.offset * size](const Frame& frame) {
    copy.run(frame.at(source) + source_offset, frame.at(target) + target_offset, frame.threads);
  });
}

Value Planner::gather(Shape shape, const Value& source, const View& from, Layout layout) {
  Value result = temporary(std::move(shape), source.encoding, layout);
  copy(result.shape, source, from, result, {0, result.strides()});
  return result;
}

void Planner::add_step(const std::vector<Value>& values, std::unique_ptr<Step> step) {
  const auto number = static_cast<int64_t>(plan_->steps.size());
  for (const Value& value : values) {
    Lifetime& lifetime = lifetimes_[value.buffer];
    lifetime.first_step = std::min(lifetime.first_step, number);
    lifetime.last_step = number;
  }
  plan_->steps.push_back({node_, std::move(step)});
}

void Planner::reserve_scratch(int64_t size) {
  plan_->scratch_size = std::max(plan_->scratch_size, round_up(size, kCacheLine));
}

std::unique_ptr<Plan> Planner::finish() && {
  for (size_t id = 0; id < lifetimes_.size(); ++id) {
    Plan::Buffer& buffer = plan_->buffers[id];
    const bool is_in_arena = buffer.is_in_arena();
    if (buffer.is_constant() && lifetimes_[id].first_step > lifetimes_[id].last_step) {
      buffer.constant = {};  // Steps read only another form of it.
    } else if (buffer.is_constant() && options_.weights != nullptr) {
      buffer.constant = options_.weights->share(buffer.constant);
    }
    if (!is_in_arena) {
      lifetimes_[id] = {};
    }
  }
  const ArenaLayout arena = lay_out_arena(lifetimes_);
  for (size_t id = 0; id < lifetimes_.size(); ++id) {
    plan_->buffers[id].arena_offset = arena.offsets[id];
  }
  plan_->arena_size = arena.size;
  return std::move(plan_);
}

}  // namespace outcrop::emulator
