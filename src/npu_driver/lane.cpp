#include "npu_driver/lane.h"

#include <algorithm>
#include <cstring>

namespace outcrop::npu_driver {
namespace {

using mem::SyncDirection;

Conversion to_npu(const NativeLayout& layout, const Cpu& cpu) {
  return {layout.image, layout.type, layout.on_cpu, layout.on_npu, cpu};
}

Conversion from_npu(const NativeLayout& layout, const Cpu& cpu) {
  return {layout.image, layout.type, layout.on_npu, layout.on_cpu, cpu};
}

}  // namespace

Lane::Lane(const Shared& shared, CommandStream stream)
    : shared_(&shared),
      stream_(std::move(stream)),
      forms_(shared.ports.size()),
      buffers_(shared.map->areas.size()) {
  const Cpu& cpu = shared.plan->model->cpu();
  for (const PartPlan& part : shared.plan->parts) {
    Conversions& conversions = conversions_.emplace_back();
    for (const Transfer& transfer : part.uploads) {
      conversions.uploads.push_back(to_npu(transfer.layout, cpu));
    }
    for (const Transfer& transfer : part.downloads) {
      conversions.downloads.push_back(from_npu(transfer.layout, cpu));
    }
    for (const Packing& packing : part.packings) {
      conversions.packings.push_back(to_npu(packing.target.layout, cpu));
    }
  }
}

Result<Lane> Lane::create(const Shared& shared, Window room) {
  ASSIGN_OR_RETURN(CommandStream stream,
                   CommandStream::create(*shared.plan->program, *shared.map, *shared.device,
                                         shared.domain, std::move(room)));
  return Lane(shared, std::move(stream));
}

Status Lane::use_internal_memory(const mem::Region& region) {
  Device& device = *shared_->device;
  Allocation allocation = {shared_->map->areas[kInternal].size, shared_->domain};
  if (region && !internal_.starts(region)) {
    if (Window callers = Window::of_caller(device, shared_->domain, region, allocation.size)) {
      // Or what the CPU wrote there earlier could reach memory after the NPU's results.
      RETURN_IF_ERROR(callers.sync(SyncDirection::kBoth, 0, allocation.size));
      internal_ = std::move(callers);
    }
  }
  if (!internal_ || (internal_.callers_buffer() != nullptr && !internal_.starts(region))) {
    allocation.prefers_sram = (shared_->flags & RKNN_FLAG_ENABLE_SRAM) != 0;
    ASSIGN_OR_RETURN(internal_, Window::allocate(device, allocation));
  }
  if (!npu_buffer_) {
    Allocation fast = {shared_->map->areas[kNpuBuffer].size, shared_->domain};
    fast.prefers_npu_buffer = true;
    ASSIGN_OR_RETURN(npu_buffer_, Window::allocate(device, fast));
  }
  return Status::ok();
}

// ---- Memory

Lane::Spot Lane::find(Place place) const {
  switch (place.area) {
    case kWeights: return {&shared_->weights, place.offset};
    case kHelpers: return {&shared_->helpers, place.offset};
    case kInternal: return {&internal_, place.offset};
    case kNpuBuffer: return {&npu_buffer_, place.offset};
    default:
      const PortBuffer& port = shared_->ports[place.area - kFirstPort];
      return {&port.window(), sample_ * port.plan().stride + place.offset};
  }
}

void Lane::point_at_sample(int64_t sample) {
  sample_ = sample;
  buffers_[kCommands] = stream_.commands();
  for (size_t area = 0; area < buffers_.size(); ++area) {
    if (area != kCommands) {
      const Spot start = find({area});
      buffers_[area] = start.window->memory().get();
      stream_.point(area, start.window->address() + static_cast<uint32_t>(start.offset));
    }
  }
  for (size_t number = 0; number < forms_.size(); ++number) {
    const InputForm& form = shared_->ports[number].form();
    if (std::exchange(forms_[number], &form) != &form) {
      stream_.set(form.words);
    }
  }
}

Status Lane::upload(const Transfer& transfer, const Conversion& conversion, const uint8_t* source) {
  const Spot spot = find(transfer.place);
  const int64_t size = transfer.layout.byte_size();
  const size_t port = transfer.place.area - kFirstPort;
  const bool is_input =
      transfer.place.area >= kFirstPort && port < shared_->plan->model->inputs().size();
  if (transfer.layout.has_padding() && is_input) {
    fill_padding(shared_->ports[port].form(), spot.data(), size);
  } else if (transfer.layout.has_padding()) {
    std::memset(spot.data(), 0, size);  // A weight of 0 does not cancel a stale NaN.
  }
  conversion.run(source, spot.data());
  return spot.window->sync(SyncDirection::kToDevice, spot.offset, size);
}

Status Lane::download(const Transfer& transfer, const Conversion& conversion, uint8_t* target) {
  const Spot spot = find(transfer.place);
  RETURN_IF_ERROR(
      spot.window->sync(SyncDirection::kFromDevice, spot.offset, transfer.layout.byte_size()));
  conversion.run(spot.data(), target);
  return Status::ok();
}

// Through a copy, since the padding of the result can reach into the product.
Status Lane::pack(const Packing& packing, const Conversion& conversion) {
  const Spot spot = find(packing.source);
  const NativeLayout& layout = packing.target.layout;
  const int64_t size = element_count(layout.image) * size_of(layout.type);
  RETURN_IF_ERROR(spot.window->sync(SyncDirection::kFromDevice, spot.offset, size));
  product_.assign(spot.data(), spot.data() + size);
  return upload(packing.target, conversion, product_.data());
}

// ---- Jobs

Status Lane::run_job(const Submit& submit, const RunRequest& request, UniqueFd* fence) {
  const Plan& plan = *shared_->plan;
  Job job;
  job.tasks = stream_.tasks();
  job.buffers = &buffers_;
  job.fence = fence;
  describe_job(*plan.program, submit, request.core_mask, job);
  const auto time_left = [&] {
    using std::chrono::milliseconds;
    const Deadline& deadline = request.interruption.deadline;
    return deadline ? std::chrono::ceil<milliseconds>(*deadline - Clock::now())
                    : milliseconds(job.timeout_ms);
  };
  const Turnstile::Pass pass(Turnstile::of_process(), priority_in(shared_->flags),
                             plan.model->soc().npu_cores, time_left());
  job.timeout_ms = std::max(static_cast<int>(time_left().count()), 1);
  RETURN_IF_ERROR(request.interruption.check());
  Status status = shared_->device->run(job);
  if (status.is_ok() || !job.finished_tasks) {
    return status;
  }
  const size_t node =
      find_failed_node(*plan.program, submit, request.core_mask, *job.finished_tasks);
  return status.within(describe(plan.model->graph().nodes[node]));
}

Status Lane::run_nodes(const Submit& submit, const RunRequest& request, UniqueFd* fence) {
  if (request.times == nullptr) {
    return run_job(submit, request, fence);
  }
  for (size_t node = submit.first_node; node <= submit.last_node; ++node) {
    const NodeTasks& tasks = shared_->plan->program->nodes[node];
    if (tasks.alone[0].count > 0) {
      const Clock::time_point start = Clock::now();
      RETURN_IF_ERROR(run_job({node, node, submit.is_split, tasks.loads_table}, request, fence));
      (*request.times)[node] += Clock::now() - start;
    }
  }
  return Status::ok();
}

Status Lane::run(size_t part, int64_t sample, const TensorAddresses& tensors,
                 const RunRequest& request) {
  const PartPlan& plan = shared_->plan->parts[part];
  const Conversions& conversions = conversions_[part];
  point_at_sample(sample);
  RETURN_IF_ERROR(stream_.flush());
  for (size_t i = 0; i < plan.uploads.size(); ++i) {
    if (const uint8_t* source = tensors[plan.uploads[i].tensor]) {
      RETURN_IF_ERROR(upload(plan.uploads[i], conversions.uploads[i], source));
    }
  }
  const std::vector<Submit>& submits = plan.submits[cores_in(request.core_mask) - 1];
  size_t packed = 0;
  for (const Submit& submit : submits) {
    RETURN_IF_ERROR(
        run_nodes(submit, request, &submit == &submits.back() ? request.fence : nullptr));
    for (; packed < plan.packings.size() && plan.packings[packed].node <= submit.last_node;
         ++packed) {
      RETURN_IF_ERROR(pack(plan.packings[packed], conversions.packings[packed]));
    }
  }
  for (size_t i = 0; i < plan.downloads.size(); ++i) {
    if (uint8_t* target = tensors[plan.downloads[i].tensor]) {
      RETURN_IF_ERROR(download(plan.downloads[i], conversions.downloads[i], target));
    }
  }
  return Status::ok();
}

}  // namespace outcrop::npu_driver
