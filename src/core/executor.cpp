#include "core/executor.h"

#include <algorithm>
#include <utility>

namespace outcrop {

Executor::Executor(const Model& model)
    : model_(&model),
      tensors_(model.graph().tensors.size()),
      addresses_(model.graph().tensors.size(), nullptr) {}

Result<Executor> Executor::create(const Model& model) {
  Executor executor(model);
  for (const std::vector<Endpoint>* endpoints : {&model.inputs(), &model.outputs()}) {
    for (const Endpoint& endpoint : *endpoints) {
      executor.allocate(endpoint.port().tensor);
    }
  }
  for (const auto& [part, segment] : model.parts()) {
    for (const TensorId tensor : part.outputs) {
      executor.allocate(tensor);
    }
    ASSIGN_OR_RETURN(std::unique_ptr<SegmentInstance> instance, segment->instantiate());
    executor.instances_.push_back(std::move(instance));
  }
  return executor;
}

void Executor::allocate(TensorId tensor) {
  if (tensors_[tensor].data() == nullptr) {
    tensors_[tensor] =
        AlignedBuffer(model_->graph().tensors[tensor].byte_size() * model_->info().batch_size);
    border_.push_back(tensor);
  }
}

Status Executor::run(WorkingMemory lent, NodeTimes* times) {
  if (times != nullptr) {
    std::fill(times->begin(), times->end(), NodeTimes::value_type{});
  }
  for (int64_t sample = 0; sample < model_->info().batch_size; ++sample) {
    for (const TensorId tensor : border_) {
      addresses_[tensor] =
          tensors_[tensor].data() + sample * model_->graph().tensors[tensor].byte_size();
    }
    for (const std::unique_ptr<SegmentInstance>& instance : instances_) {
      RETURN_IF_ERROR(instance->run(addresses_, lent, times));
    }
  }
  return Status::ok();
}

}  // namespace outcrop
