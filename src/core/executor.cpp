#include "core/executor.h"

#include <algorithm>
#include <future>
#include <utility>

namespace outcrop {

Executor::Executor(const Model& model)
    : model_(&model),
      tensors_(model.graph().tensors.size()),
      input_conversions_(model.inputs().size()),
      output_conversions_(model.outputs().size()) {}

Result<Executor> Executor::create(const Model& model, uint32_t flags) {
  Executor executor(model);
  if (model.accelerator() != nullptr) {
    ASSIGN_OR_RETURN(executor.accelerator_, model.accelerator()->instantiate(flags));
  }
  for (const std::vector<Endpoint>* endpoints : {&model.inputs(), &model.outputs()}) {
    for (const Endpoint& endpoint : *endpoints) {
      if (!executor.is_held(endpoint)) {
        executor.allocate_tensor(endpoint.port().tensor);
      }
    }
  }
  for (const auto& [part, segment] : model.parts()) {
    for (const std::vector<TensorId>* border : {&part.inputs, &part.outputs}) {
      for (size_t i = 0; segment && i < border->size(); ++i) {
        executor.allocate_tensor((*border)[i]);
      }
    }
  }
  RETURN_IF_ERROR(executor.add_lane());
  return executor;
}

void Executor::allocate_tensor(TensorId tensor) {
  if (tensors_[tensor].data() == nullptr) {
    tensors_[tensor] =
        AlignedBuffer(model_->graph().tensors[tensor].byte_size() * model_->info().batch_size);
    border_.push_back(tensor);
  }
}

Status Executor::add_lane() {
  Lane lane;
  lane.addresses.resize(tensors_.size());
  for (const auto& [part, segment] : model_->parts()) {
    lane.instances.emplace_back();
    if (segment) {
      ASSIGN_OR_RETURN(lane.instances.back(), segment->instantiate());
    }
  }
  lanes_.push_back(std::move(lane));
  return Status::ok();
}

Storage Executor::own_storage(const Endpoint& endpoint) const {
  return {tensors_[endpoint.port().tensor].data(),
          {endpoint.tensor().type(), true, Arrangement::channels_last(endpoint.image())}};
}

const Conversion& Executor::conversion(const Endpoint& endpoint, const DataFormat& source,
                                       const DataFormat& target) {
  std::optional<Conversion>& kept =
      (endpoint.is_input() ? input_conversions_ : output_conversions_)[endpoint.index()];
  if (!kept || !kept->is_between(source, target)) {
    kept.emplace(endpoint, source, target, model_->cpu());
  }
  return *kept;
}

Status Executor::write_input(const Endpoint& input, const DataFormat& format, const uint8_t* data) {
  ASSIGN_OR_RETURN(const Storage own, is_held(input)
                                          ? accelerator_->storage_for_input(input, format)
                                          : own_storage(input));
  conversion(input, format, own.format).run(data, own.data);
  return Status::ok();
}

Status Executor::read_output(const Endpoint& output, const DataFormat& format, uint8_t* data) {
  ASSIGN_OR_RETURN(const Storage own,
                   is_held(output) ? accelerator_->storage_of_output(output) : own_storage(output));
  conversion(output, own.format, format).run(own.data, data);
  return Status::ok();
}

bool Executor::attach(const Endpoint& endpoint, const mem::Region& region,
                      const DataFormat& format) {
  return is_held(endpoint) && accelerator_->attach(endpoint, region, format);
}

Result<std::shared_ptr<mem::Buffer>> Executor::allocate(const MemoryRequest& request) const {
  if (std::shared_ptr<mem::Buffer> buffer =
          accelerator_ ? accelerator_->allocate(request) : nullptr) {
    return buffer;
  }
  return mem::Buffer::allocate(request.size, request.is_cacheable);
}

Status Executor::run_lane(int lane, int lane_count, const RunRequest& request) {
  // An NPU takes the caller's internal memory for itself.
  const bool may_borrow =
      request.internal && (!accelerator_ || model_->accelerator()->is_fallback());
  const WorkingMemory lent =
      may_borrow ? WorkingMemory{request.internal.data(), request.internal.size} : WorkingMemory{};
  auto& [instances, addresses] = lanes_[lane];
  for (int64_t sample = lane; sample < model_->info().batch_size; sample += lane_count) {
    for (const TensorId tensor : border_) {
      addresses[tensor] =
          tensors_[tensor].data() + sample * model_->graph().tensors[tensor].byte_size();
    }
    for (size_t part = 0; part < instances.size(); ++part) {
      RETURN_IF_ERROR(instances[part]
                          ? instances[part]->run(addresses, lent, request.times)
                          : accelerator_->run_part(part, {lane, sample}, addresses, request));
    }
  }
  return Status::ok();
}

// Not on the thread pool, whose threads would spin while these wait for the device.
Status Executor::run_lanes(int lane_count, const RunRequest& request) {
  while (static_cast<int>(lanes_.size()) < lane_count) {
    RETURN_IF_ERROR(add_lane());
  }
  std::vector<std::future<Status>> others;
  for (int lane = 1; lane < lane_count; ++lane) {
    others.push_back(std::async(std::launch::async, [this, lane, lane_count, &request] {
      return run_lane(lane, lane_count, request);
    }));
  }
  Status status = run_lane(0, lane_count, request);
  for (std::future<Status>& other : others) {
    const Status theirs = other.get();
    status = status.is_ok() ? theirs : status;
  }
  return status;
}

Status Executor::run(const RunRequest& request) {
  if (request.times != nullptr) {
    std::fill(request.times->begin(), request.times->end(), NodeTimes::value_type{});
  }
  if (!accelerator_) {
    return run_lane(0, 1, request);
  }
  ASSIGN_OR_RETURN(const int lane_count, accelerator_->begin_run(request));
  RETURN_IF_ERROR(run_lanes(lane_count, request));
  return accelerator_->end_run();
}

}  // namespace outcrop
