#include "core/executor.h"

#include <algorithm>
#include <future>
#include <utility>

#include "base/blocked_signals.h"
#include "base/trace.h"

namespace outcrop {
namespace {

int count_ports_of(const Graph& graph, TensorId tensor) {
  const auto is_its = [tensor](const Port& port) { return port.tensor == tensor; };
  return static_cast<int>(std::count_if(graph.inputs.begin(), graph.inputs.end(), is_its) +
                          std::count_if(graph.outputs.begin(), graph.outputs.end(), is_its));
}

// Only their lengths are known, so they follow each other without gaps.
void trace_nodes(const Graph& graph, const GraphPart& part, const NodeTimes& times,
                 Clock::time_point start) {
  for (size_t number = part.first_node; number < part.end_node; ++number) {
    const Node& node = graph.nodes[number];
    trace_span(Phase::kRun, "node", fmt::format("{} {}", node.source_op, node.name), start,
               times[number]);
    start += times[number];
  }
}

}  // namespace

Executor::Executor(const Model& model)
    : model_(&model),
      interruption_(std::make_unique<Interruption>()),
      tensors_(model.graph().tensors.size()),
      places_(tensors_.size()),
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
  for (const auto& [part, segment, device] : model.parts()) {
    if (!segment && !model.is_split_into_layers()) {
      continue;  // The accelerator keeps its own tensors, unless they are to be dumped.
    }
    for (const std::vector<TensorId>* border : {&part.inputs, &part.outputs}) {
      for (const TensorId tensor : *border) {
        executor.allocate_tensor(tensor);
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
    places_[tensor] = tensors_[tensor].data();
    border_.push_back(tensor);
  }
}

Status Executor::add_lane() {
  Lane lane;
  lane.addresses.resize(tensors_.size());
  for (const auto& [part, segment, device] : model_->parts()) {
    lane.instances.emplace_back();
    if (segment) {
      ASSIGN_OR_RETURN(lane.instances.back(), segment->instantiate());
      lane.instances.back()->obey(*interruption_);
    }
  }
  lanes_.push_back(std::move(lane));
  return Status::ok();
}

Storage Executor::own_storage(const Endpoint& endpoint) const {
  return {places_[endpoint.port().tensor], cpu_format(endpoint)};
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

Result<Storage> Executor::input_storage(const Endpoint& input, const DataFormat& given) {
  return is_held(input) ? accelerator_->storage_for_input(input, given) : own_storage(input);
}

Status Executor::write_input(const Endpoint& input, const DataFormat& format, const uint8_t* data) {
  ASSIGN_OR_RETURN(const Storage own, input_storage(input, format));
  conversion(input, format, own.format).run(data, own.data);
  return Status::ok();
}

Status Executor::read_output(const Endpoint& output, const DataFormat& format, uint8_t* data) {
  ASSIGN_OR_RETURN(const Storage own,
                   is_held(output) ? accelerator_->storage_of_output(output) : own_storage(output));
  conversion(output, own.format, format).run(own.data, data);
  return Status::ok();
}

Status Executor::copy_inputs_of(Executor& other) {
  for (const Endpoint& input : other.model_->inputs()) {
    if (const std::optional<Conversion>& last = other.input_conversions_[input.index()]) {
      ASSIGN_OR_RETURN(const Storage theirs, other.input_storage(input, last->source()));
      RETURN_IF_ERROR(write_input(model_->inputs()[input.index()], theirs.format, theirs.data));
    }
  }
  return Status::ok();
}

bool Executor::attach(const Endpoint& endpoint, const mem::Region& region,
                      const DataFormat& format) {
  const bool is_attached = is_held(endpoint) && accelerator_->attach(endpoint, region, format);
  const TensorId tensor = endpoint.port().tensor;
  places_[tensor] = tensors_[tensor].data();
  if (is_attached && endpoint.is_input()) {
    input_conversions_[endpoint.index()].reset();  // What was written last is gone.
  }
  return is_attached;
}

bool Executor::borrow(const Endpoint& endpoint, uint8_t* data, const DataFormat& format) {
  const DataFormat own = cpu_format(endpoint);
  const TensorId tensor = endpoint.port().tensor;
  if (is_held(endpoint) || !format.holds_stored_values(endpoint) ||
      !own.arrangement.places_alike(format.arrangement, endpoint.image()) ||
      reinterpret_cast<uintptr_t>(data) % size_of(own.type) != 0 ||
      count_ports_of(model_->graph(), tensor) > 1) {
    return false;
  }
  places_[tensor] = data;
  return true;
}

Result<std::shared_ptr<mem::Buffer>> Executor::allocate_for(const Endpoint& endpoint,
                                                            int64_t size) const {
  return is_held(endpoint) ? allocate({size}) : mem::Buffer::allocate_private(size);
}

Result<std::shared_ptr<mem::Buffer>> Executor::allocate(const MemoryRequest& request) const {
  if (std::shared_ptr<mem::Buffer> buffer =
          accelerator_ ? accelerator_->allocate(request) : nullptr) {
    return buffer;
  }
  return mem::Buffer::allocate(request.size, request.is_cacheable);
}

void Executor::point_at(int64_t sample, Lane& lane) const {
  for (const TensorId tensor : border_) {
    lane.addresses[tensor] =
        places_[tensor] + (sample == 0 ? 0 : sample * model_->graph().tensors[tensor].byte_size());
  }
}

Status Executor::run_part(size_t part, Sample sample, const RunRequest& request) {
  const Model::Part& planned = model_->parts()[part];
  const auto& [instances, addresses] = lanes_[sample.lane];
  // An NPU takes the caller's internal memory for itself.
  const bool may_borrow =
      request.internal && (!accelerator_ || model_->accelerator()->is_fallback());
  const WorkingMemory lent =
      may_borrow ? WorkingMemory{request.internal.data(), request.internal.size} : WorkingMemory{};
  const TracedScope traced(Phase::kRun, planned.device, planned.device);
  const bool traces_nodes = request.times != nullptr && sample.index == 0 && is_traced(Phase::kRun);
  const Clock::time_point start = traces_nodes ? Clock::now() : Clock::time_point();
  RETURN_IF_ERROR(instances[part] ? instances[part]->run(addresses, lent, request.times)
                                  : accelerator_->run_part(part, sample, addresses, request));
  if (traces_nodes) {
    trace_nodes(model_->graph(), planned.part, *request.times, start);
  }
  return request.interruption.check();
}

Status Executor::run_lane(int lane, int lane_count, const RunRequest& request) {
  for (int64_t sample = lane; sample < model_->info().batch_size; sample += lane_count) {
    point_at(sample, lanes_[lane]);
    for (size_t part = 0; part < model_->parts().size(); ++part) {
      RETURN_IF_ERROR(run_part(part, {lane, sample}, request));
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
    const BlockedSignals blocked;
    // A lane that gets no thread runs on this one, behind the first.
    others.push_back(std::async(
        std::launch::async | std::launch::deferred,
        [this, lane, lane_count, &request] { return run_lane(lane, lane_count, request); }));
  }
  Status status = run_lane(0, lane_count, request);
  for (std::future<Status>& other : others) {
    const Status theirs = other.get();
    status = status.is_ok() ? theirs : status;
  }
  return status;
}

Status Executor::enqueue(const std::vector<void*>& buffers) {
  const std::vector<std::unique_ptr<SegmentInstance>>& instances = lanes_.front().instances;
  if (instances.size() != 1 || !instances.front()) {
    return Status::unsupported(
        "tensors in a cl_mem need all nodes on the device 'opencl'; compile for that alone");
  }
  for (int64_t sample = 0; sample < model_->info().batch_size; ++sample) {
    RETURN_IF_ERROR(instances.front()->enqueue(buffers, sample));
  }
  return Status::ok();
}

Status Executor::run(const RunRequest& request, Processor* processor) {
  *interruption_ = request.interruption;
  if (processor != nullptr) {
    const TracedScope traced(Phase::kRun, "processor", "processor");
    RETURN_IF_ERROR(processor->run(model_->graph(), places_));
    return request.interruption.check();
  }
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
