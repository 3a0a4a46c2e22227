#include "custom_op/call.h"

#include <mutex>
#include <utility>

#include "base/catching.h"
#include "base/log.h"
#include "base/text.h"

namespace outcrop::custom_op {
namespace {

// A callback holds a number and not an address, so that a stale one is found out.
struct LiveCalls {
  std::mutex mutex;
  rknn_custom_op_interal_context next_serial = 1;
  std::map<rknn_custom_op_interal_context, Call*> calls;
};

LiveCalls& live_calls() {
  // Never destroyed: programs destroy contexts from their own static destructors.
  static LiveCalls& live = *new LiveCalls;
  return live;
}

template <typename Element>
AlignedBuffer buffer_with(const Element* elements, size_t count) {
  return AlignedBuffer::copy_of({elements, static_cast<int64_t>(count * sizeof(Element))});
}

}  // namespace

Call::Call(std::shared_ptr<const Definition> definition) : definition_(std::move(definition)) {
  LiveCalls& live = live_calls();
  const std::lock_guard lock(live.mutex);
  serial_ = live.next_serial++;
  live.calls[serial_] = this;
  context_.target = definition_->op.target;
  context_.internal_ctx = serial_;
}

Call::~Call() {
  try {
    if (is_started_ && definition_->op.destroy != nullptr &&
        definition_->op.destroy(&context_) != 0) {
      log(LogLevel::kWarning, "the `destroy` callback of '{}' failed", definition_->type);
    }
  } catch (...) {
    // The context ends all the same.
  }
  const std::lock_guard lock(live_calls().mutex);
  live_calls().calls.erase(serial_);
}

Result<Call*> Call::find(const rknn_custom_op_context* context) {
  LiveCalls& live = live_calls();
  const std::lock_guard lock(live.mutex);
  const auto found = live.calls.find(context == nullptr ? 0 : context->internal_ctx);
  if (found == live.calls.end()) {
    return Status::invalid_argument("`op_ctx` is no live operator's; pass the one of the callback");
  }
  return found->second;
}

Result<std::unique_ptr<Call>> Call::start(std::shared_ptr<const Definition> definition,
                                          const Graph& graph, const Node& node, const Cpu& cpu,
                                          DescribeMemory describe_memory) {
  std::unique_ptr<Call> call(new Call(std::move(definition)));
  const bool is_for_gpu = call->definition_->device != nullptr;
  call->input_count_ = node.inputs.size();
  for (const Direction direction : {Direction::kInput, Direction::kOutput}) {
    const std::vector<TensorId>& ids = direction == Direction::kInput ? node.inputs : node.outputs;
    for (uint32_t index = 0; index < ids.size(); ++index) {
      Operand& operand = call->operands_.emplace_back();
      if (ids[index] != kNoTensor) {
        ASSIGN_OR_RETURN(
            operand, Operand::create(graph.tensors[ids[index]], {direction, index, is_for_gpu}, cpu,
                                     describe_memory));
      }
    }
  }
  call->descriptions_.resize(call->operands_.size());
  call->copy_attributes(node);
  RETURN_IF_ERROR(is_for_gpu ? call->open_kernel() : Status::ok());
  RETURN_IF_ERROR(call->invoke(call->definition_->op.init, "init"));
  call->is_started_ = true;
  return call;
}

void Call::copy_attributes(const Node& node) {
  const auto add_text = [&](const std::string& name, const std::string& text) {
    attributes_[name] = {RKNN_TENSOR_UINT8, static_cast<uint32_t>(text.size() + 1),
                         buffer_with(text.c_str(), text.size() + 1)};
  };
  add_text("name", node.name);
  for (const auto& [name, value] : node.attributes.all()) {
    if (const auto* integers = std::get_if<Attributes::Integers>(&value)) {
      attributes_[name] = {RKNN_TENSOR_INT64, static_cast<uint32_t>(integers->size()),
                           buffer_with(integers->data(), integers->size())};
    } else if (const auto* reals = std::get_if<Attributes::Reals>(&value)) {
      const std::vector<float> floats(reals->begin(), reals->end());
      attributes_[name] = {RKNN_TENSOR_FLOAT32, static_cast<uint32_t>(floats.size()),
                           buffer_with(floats.data(), floats.size())};
    } else {
      add_text(name, std::get<std::string>(value));
    }
  }
}

// Both are its own, so that contexts do not set each other's arguments.
Status Call::open_kernel() {
  const std::string name(text_in(definition_->op.cl_kernel_name));
  ASSIGN_OR_RETURN(queue_, definition_->device->create_queue());
  ASSIGN_OR_RETURN(kernel_, opencl::create_kernel(definition_->program, name.c_str()));
  context_.gpu_ctx = {definition_->device->context(), queue_.get(), kernel_.get()};
  return Status::ok();
}

Status Call::invoke(Callback callback, std::string_view name) {
  if (callback == nullptr) {
    return Status::ok();
  }
  // Anew each time, since a callback may write to them.
  for (size_t number = 0; number < operands_.size(); ++number) {
    descriptions_[number] = operands_[number].description();
  }
  return catching([&] {
    const int code = callback(&context_, descriptions_.data(), static_cast<uint32_t>(input_count_),
                              descriptions_.data() + input_count_,
                              static_cast<uint32_t>(operands_.size() - input_count_));
    if (!is_started_ && code == RKNN_WARNING_SKIP_CUSTOM_OP_COMPUTE) {
      prefers_builtin_ = true;
    } else if (code != 0) {
      return Status::error(RKNN_ERR_FAIL, "its `{}` callback returned {}", name, code);
    }
    return Status::ok();
  });
}

Status Call::run(const Node& node, const TensorAddresses& tensors) {
  const auto address_of = [&](TensorId id) { return id == kNoTensor ? nullptr : tensors[id]; };
  for (size_t index = 0; index < input_count_; ++index) {
    RETURN_IF_ERROR(operands_[index].read(address_of(node.inputs[index]), queue_.get()));
  }
  RETURN_IF_ERROR(invoke(definition_->op.prepare, "prepare"));
  RETURN_IF_ERROR(invoke(definition_->op.compute, "compute"));
  if (queue_) {
    RETURN_IF_ERROR(opencl::check(opencl::api().clFinish(queue_.get()), "finish the kernel"));
  }
  for (size_t index = 0; index < node.outputs.size(); ++index) {
    RETURN_IF_ERROR(
        operands_[input_count_ + index].write(address_of(node.outputs[index]), queue_.get()));
  }
  return Status::ok();
}

void Call::describe_attribute(const std::string& name, rknn_custom_op_attr& attribute) {
  copy_terminated(name, attribute.name);
  if (const auto found = attributes_.find(name); found != attributes_.end()) {
    attribute.dtype = found->second.type;
    attribute.n_elems = found->second.count;
    attribute.data = found->second.data.data();
  }
}

Result<cl_mem> Call::buffer_of(const rknn_custom_op_tensor* tensor) {
  for (Operand& operand : operands_) {
    const void* memory = operand.description().mem.virt_addr;
    if (queue_ && tensor != nullptr && memory != nullptr && tensor->mem.virt_addr == memory) {
      return operand.buffer_on(*definition_->device, queue_.get());
    }
  }
  return Status::invalid_argument("pass a tensor that this GPU operator's callback was given");
}

}  // namespace outcrop::custom_op
